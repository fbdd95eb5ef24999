// Wakes the reader when ticks keep falling where the present phase has not been. So the reader can sleep for long,
// and still hear of a clear change at once. novelty.go in package collector keeps the table and the weights.
#pragma once

#include "stack.h"

// A tick's place is its page of code and its depth in the stack, which stands in for its callers. Threads' and
// goroutines' stacks are aligned to 2 KiB or more, so the low bits of the stack pointer are the same in all of them.
static __always_inline __u16 place_of(struct sample *sample)
{
	__u64 key = (sample->registers[PC] & ~0xfffULL) | (sample->registers[SP] & 0x7ff);
	return key * 0x9E3779B97F4A7C15ULL >> (64 - PLACE_BITS);
}

// Keeps a CUSUM of unfamiliar places, and reports whether it has passed its limit. CPUs may race, and lose a tick.
static __always_inline bool is_novel(struct instance *instance, __u64 place)
{
	if (!instance->novelty_limit)
		return false;
	opaque(place);
	bool familiar = instance->familiar[place / 64 % (PLACES / 64)] >> place % 64 & 1;
	__s32 sum = instance->novelty + (familiar ? instance->if_familiar : instance->if_unfamiliar);
	instance->novelty = sum > 0 ? sum : 0;
	if (sum < instance->novelty_limit)
		return false;
	instance->novelty_limit = 0; // until the reader has looked
	return true;
}
