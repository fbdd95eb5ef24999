// Package bpf holds the programs that run in the kernel at each sample, and loads them.
//
// sampler.c decides whose sample it is and sends it to the ring. On x86-64 it first hands over to
// lookahead.c, which adds the branches that the thread is about to execute. The compiled objects are
// committed, so that building needs no clang; `make generate` renews them.
package bpf
