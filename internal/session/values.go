package session

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"phased/internal/proc"
)

// Percent is a share of one core, written as "1%" or "1".
type Percent float64

// DefaultOverhead is the budget of one target.
const DefaultOverhead Percent = 1

// Cores returns the share as a fraction.
func (p Percent) Cores() float64 { return float64(p) / 100 }

func (p Percent) String() string { return strconv.FormatFloat(float64(p), 'g', -1, 64) + "%" }

// Type names the value in help.
func (Percent) Type() string { return "percent" }

// Set parses a percentage.
func (p *Percent) Set(text string) error {
	value, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(text), "%")), 64)
	if inRange := value >= 0.01 && value <= 100; err != nil || !inRange {
		return errors.New("give a percentage of one core from 0.01% to 100%, such as 0.5%")
	}
	*p = Percent(value)
	return nil
}

// SuspectPercent warns of a percentage that may have been meant as a fraction of a core.
func SuspectPercent(text string) error {
	if value, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil && value < 1 {
		return fmt.Errorf("%s has no %%, and is read as %v%% of a core: write %v%%, or %.4g%% if you mean a fraction", text, value, value, 100*value)
	}
	return nil
}

// A Choice is one of a few words, in any letter case.
type Choice[T ~string] struct {
	value   *T
	allowed []T
}

// OneOf returns a choice that is stored in value.
func OneOf[T ~string](value *T, allowed ...T) Choice[T] { return Choice[T]{value, allowed} }

func (c Choice[T]) String() string { return string(*c.value) }

// Words returns what may be chosen.
func (c Choice[T]) Words() []string {
	words := make([]string, len(c.allowed))
	for i, word := range c.allowed {
		words[i] = string(word)
	}
	return words
}

// Type lists the words in help.
func (c Choice[T]) Type() string { return strings.Join(c.Words(), "|") }

// Set chooses a word.
func (c Choice[T]) Set(text string) error {
	word := T(strings.ToLower(strings.TrimSpace(text)))
	if !slices.Contains(c.allowed, word) {
		return fmt.Errorf("choose one of %s", strings.Join(c.Words(), ", "))
	}
	*c.value = word
	return nil
}

// maxRate is the highest fixed rate, in samples a second.
const maxRate = 20_000

// ErrZeroRate is the warning for a rate that was given as zero.
var ErrZeroRate = errors.New("0 does not stop sampling, but leaves the rate to the overhead: leave it out")

// CheckRate returns what is wrong with a fixed rate. Zero stands for none.
func CheckRate(rate float64) error {
	if rate == 0 || rate >= 1 && rate <= maxRate {
		return nil
	}
	return fmt.Errorf("give from 1 to %d samples a second, not %v", maxRate, rate)
}

// SuspectThread warns of a glob that asks for more of a thread's name than the kernel keeps.
func SuspectThread(pattern string) error {
	if proc.TooLong(pattern) {
		return fmt.Errorf("the kernel keeps %d bytes of a thread's name, so %q matches all threads that begin alike: shorten it to what `ps -L` shows", proc.NameLength, pattern)
	}
	return nil
}
