package main

import (
	"context"
	"math/rand/v2"
	"time"
)

func upTo(longest time.Duration) time.Duration { return rand.N(longest) / time.Duration(*haste) }

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}
