// The process's memory as the path sees it. Stores go only to a log, and loads look there before real memory.
#pragma once

#include "lookahead_machine.h"

// Fails if another thread may have mapped a device since the sample was taken.
static __always_inline long read_memory(struct machine *m, void *to, __u64 size, __u64 from)
{
	struct host *host = element(&hosts, 0);
	if (!host || read_once(host->device_mappings) != m->device_mappings)
		return -1;
	return bpf_probe_read_user(to, size, (void *)from);
}

static __always_inline __u64 granules(__u64 start, __u64 end)
{
	__u64 first = start >> 3, more = ((end - 1) >> 3) - first;
	if (more >= 63)
		return ~0ULL;
	__u64 bits = (2ULL << more) - 1;
	return bits << (first & 63) | bits >> (-first & 63);
}

// Returns the place in the log of the newest store that overlaps a range, or -1.
__noinline int newest_store(__u64 start, __u64 end)
{
	struct machine *m = element(&machines, 0);
	if (!m)
		return -1;
	__u64 stores = m->stores;
	for (__u64 age = 1; age <= MAX_STORES && age <= stores; age++) {
		__u64 place = stores - age;
		opaque(place);
		struct store *store = &m->log[place % MAX_STORES];
		// Addresses are small, so the signs compare both ends with one branch.
		if ((__s64)((start - store->end) & (store->start - end)) < 0)
			return place;
	}
	return -1;
}

static __always_inline enum stop load(struct machine *m, const struct op *op, __u64 start, __u64 known)
{
	__u64 pad = pad_of(op), size = 8 - pad / 8, end = start + size, value = 0;
	if (known) {
		int place = m->stored & granules(start, end) ? newest_store(start, end) : -1;
		if (place >= 0) {
			opaque(place);
			struct store *store = &m->log[place & (MAX_STORES - 1)];
			known = store->known && store->start <= start && end <= store->end;
			value = store->value >> (8 * (start - store->start) & 63) << pad >> pad;
		} else if (read_memory(m, &value, size, start)) {
			return STOP_FAULT;
		}
	}
	set(m, op->dst, value, known);
	return GO_ON;
}

// Logs a store. A store to an unknown address may have changed anything, so it makes all memory unknown.
static __always_inline enum stop store(struct machine *m, __u64 start, __u64 size, __u64 placed, __u64 value,
				       __u64 known)
{
	if (!placed)
		start = 0, size = ADDRESS_MASK, known = 0;
	if ((start | size) > ADDRESS_MASK)
		return STOP_FAULT;
	if (!size)
		return GO_ON;
	__u64 place = m->stores, end = start + size;
	if (place >= MAX_STORES)
		return STOP_LIMIT;
	m->log[place] = (struct store){start, end, value, known};
	m->stores++;
	m->stored |= granules(start, end);
	return start < m->volatile_end && m->volatile_start < end ? STOP_UNKNOWN : GO_ON;
}
