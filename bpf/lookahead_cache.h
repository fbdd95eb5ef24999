// The translations, which user space writes through mappings while the program reads them.
#pragma once

#include "lookahead_memory.h"

#define MAX_OPS (256 << 10)
#define BUCKETS (32 << 10)
#define WAYS 8

// Slot 0 holds no micro-op. Its imm counts evictions.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, MAX_OPS);
	__type(key, __u32);
	__type(value, struct op);
} ops SEC(".maps");

// Where the translation of one instruction starts.
struct entry {
	__u64 key; // see key_of
	union {
		__u64 value;
		struct {
			__u32 op;
			__u16 checksum; // how many slots before op its checksum is; 0 for none
			__u8 skips;     // samples still to be skipped
			__u8 failures;
		};
	};
};

struct bucket {
	struct entry ways[WAYS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, BUCKETS);
	__type(key, __u32);
	__type(value, struct bucket);
} entries SEC(".maps");

#define GOLDEN 0x9e3779b97f4a7c15ULL

static __always_inline struct entry *find_entry(__u64 key)
{
	struct bucket *bucket = element(&entries, (((key >> 8) * GOLDEN >> 32) + (key & 255) / 4) % BUCKETS);
	if (!bucket)
		return 0;
	for (int way = 0; way < WAYS; way++)
		if (read_once(bucket->ways[way].key) == key)
			return &bucket->ways[way];
	return 0;
}

// Returns an address's key: its offset in its module, or else itself, with the code id in the top 16 bits.
__noinline __u64 key_of(__u64 address)
{
	struct sample *sample = element(&draft, 0);
	if (!sample)
		return 0;
	for (int i = 0; i < MAX_MODULES; i++) {
		struct module *module = &sample->member.modules[i];
		if (address - module->start < module->size)
			return (address - module->start) | (__u64)module->code_id << ADDRESS_BITS;
	}
	return address | (__u64)sample->member.code_id << ADDRESS_BITS;
}

// Checks that the code that a checksum covers is still what was translated.
__noinline int verify_checksum(__u32 index)
{
	struct machine *m = element(&machines, 0);
	struct checksum *checksum = element(&ops, index);
	if (!m || !checksum)
		return STOP_MISS;
	__u64 start = checksum->span & ADDRESS_MASK, words = checksum->span >> ADDRESS_BITS;
	opaque(words);
	if (words > MAX_CHECKSUM_WORDS)
		return STOP_MISS;
	m->volatile_start = start;
	m->volatile_end = start + 8 * words;
	if (newest_store(start, m->volatile_end) >= 0)
		return STOP_UNKNOWN;

	__u32 *verified = &m->verified[start / 256 % MAX_VERIFIED];
	if (*verified == index)
		return GO_ON;
	if (read_memory(m, m->text, 8 * words, start))
		return STOP_FAULT;
	__u64 sum = 0;
	for (__u64 i = 0; i < MAX_CHECKSUM_WORDS && i < words; i++) {
		sum = (sum ^ m->text[i]) * GOLDEN;
		sum ^= sum >> 32;
	}
	if (sum != checksum->sum)
		return STOP_MISS;
	*verified = index;
	return GO_ON;
}

// Points the machine at the translation of an address.
__noinline int enter(__u64 address)
{
	struct machine *m = element(&machines, 0);
	if (!m || address > ADDRESS_MASK)
		return STOP_UNSUPPORTED;
	m->miss = address;
	m->volatile_end = 0;
	__u64 key = key_of(address);
	m->regs[REG_BASE] = address - (key & ADDRESS_MASK);
	struct entry *entry = find_entry(key);
	if (!entry)
		return STOP_MISS;
	struct entry copy = {.value = read_once(entry->value)};
	if (read_once(entry->key) != key) // the entry was replaced meanwhile
		return STOP_MISS;
	m->pc = copy.op;
	return copy.checksum ? verify_checksum(copy.op - copy.checksum) : GO_ON;
}
