// Package detector finds phases in a stream of samples. It is pure Go, and knows nothing of
// where they come from.
//
// [Auto] needs no tuning: it finds changes in call stacks, waits and branches, knows a phase when it
// returns, and predicts the next. [Paper] is the chunk comparison of Hind, Rajan and Sweeney's "The Phase
// Shift Detection Problem is Non-Monotonic", exactly.
package detector
