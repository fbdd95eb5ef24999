// The machine that runs micro-ops. Package micro documents the language, and mirrors these types.
#pragma once

#include "sample.h"

enum code {
	OP_STOP,
	OP_FORGET,
	OP_LOAD,
	OP_STORE,
	OP_CLOBBER,
	OP_TRANSFER,
	OP_SELECT,
	OP_DEPOSIT,
	OP_ADD,
	OP_ADD_CARRY,
	OP_SUB,
	OP_SUB_BORROW,
	OP_AND,
	OP_OR,
	OP_XOR,
	OP_SHIFT_LEFT,
	OP_SHIFT_RIGHT,
	OP_SHIFT_SIGNED,
	OP_ROTATE_RIGHT,
	OP_EXTEND,
	OP_MUL,
	OP_MUL_HIGH,
	OP_MUL_HIGH_SIGNED,
	OP_DIV,
	OP_DIV_SIGNED,
	OP_SWAP,
	OP_ONES,
	OP_TRAILING_ZEROS,
	OP_LEADING_ZEROS,
	OP_EQUAL_BYTES,
	OP_BYTE_SIGNS,
};

struct op {
	__u8 code;
	__u8 dst, a, b;
	__u8 form;  // 64 less the width in bits, plus b's shift
	__u8 flags; // those written, or those that the condition reads
	__u16 aux;
	__u64 imm;
};

// The slot that follows a transfer.
struct link {
	__u32 op; // 0 to go through the table of entries
	__u32 is_word;
	__u64 from; // the address less REG_BASE, with the kind above it; 0 to leave the transfer out of the path
};

// The slot before the micro-ops of code that may be rewritten.
struct checksum {
	__u64 span; // the address, with the number of 8-byte words above it
	__u64 sum;
};

enum { CARRY = 1, ZERO = 2, SIGN = 4, OVERFLOW = 8, PARITY = 16, ALL_FLAGS = 31 };
enum { REG_ZERO = 16, REG_THREAD = 17, REG_BASE = 18 };

// Why a path ended.
enum stop {
	GO_ON,
	STOP_FULL,	  // the path has MAX_WORDS words
	STOP_LIMIT,	  // out of steps, or of room
	STOP_UNKNOWN,	  // a transfer depends on an unknown value
	STOP_UNSUPPORTED, // at an instruction that has no translation
	STOP_FAULT,	  // memory could not be read
	STOP_MISS,	  // the translation is missing or stale
};

#define ADDRESS_BITS 48
#define ADDRESS_MASK ((1ULL << ADDRESS_BITS) - 1)
#define MAX_STORES 64
#define MAX_CHECKSUM_WORDS 36
#define MAX_VERIFIED 8

struct store {
	__u64 start, end;
	__u64 value;
	__u64 known;
};

struct machine {
	__u32 pc;
	__u8 flags, known_flags;
	__u8 words;
	__u8 stores;
	__u64 known[4]; // a bit for each register
	__u64 stored;	// a Bloom filter of the 8-byte granules in log
	__u64 miss;
	__u64 device_mappings;		    // as in the sample
	__u64 volatile_start, volatile_end; // the running code, if it may be rewritten
	__u32 verified[MAX_VERIFIED];	    // checksums already verified in this sample
	__u64 regs[256];
	struct store log[MAX_STORES];
	__u64 text[MAX_CHECKSUM_WORDS];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct machine);
} machines SEC(".maps");

static __always_inline __u64 pad_of(const struct op *op)
{
	return op->form & 56;
}

static __always_inline __u64 is_known(const struct machine *m, __u8 reg)
{
	return m->known[reg >> 6] >> (reg & 63) & 1;
}

static __always_inline void set(struct machine *m, __u8 reg, __u64 value, __u64 known)
{
	__u64 *bits = &m->known[reg >> 6];
	m->regs[reg] = value;
	*bits = (*bits & ~(1ULL << (reg & 63))) | known << (reg & 63);
}

static __always_inline __u64 operand(const struct machine *m, const struct op *op)
{
	return (m->regs[op->b] << (op->form & 3)) + op->imm;
}

static __always_inline bool is_decided(const struct machine *m, const struct op *op)
{
	return !(op->flags & ~m->known_flags);
}

static __always_inline __u64 holds(const struct machine *m, const struct op *op)
{
	__u32 flags = m->flags & op->flags;
	return op->aux >> ((flags | flags >> 4) & 15) & 1; // parity is only ever tested alone
}
