//go:build ignore

// Look-ahead: from a sample's registers, compute the branches that the thread is about to execute.
//
// A sample's data starts with a header: the missed address in bits 0-47, the stop in 48-55 and the verdict in 56-63.
// Each transfer adds two values: its address, with its kind from bit 48 and "taken" in bit 63; and its destination.

#include "lookahead_arithmetic.h"
#include "lookahead_cache.h"

#define MAX_WORDS 16
#define MAX_STEPS 256
#define BACKOFF 32	// samples to skip after a failure
#define MAX_FAILURES 2	// failures in a row that blacklist a site
#define MIN_WORDS 2	// the fewest words that justify running MAX_STEPS
#define DIRECTION 0x400 // in eflags

// Why a site has just been blacklisted.
enum verdict { NO_VERDICT, NO_OUTCOME, TOO_SHORT };

struct thread_struct {
	unsigned long fsbase;
} __attribute__((preserve_access_index));

struct task_struct {
	struct thread_struct thread;
} __attribute__((preserve_access_index));

static __always_inline enum stop transfer(struct machine *m, const struct op *op, __u64 to, __u64 known)
{
	struct link *link = element(&ops, m->pc++);
	struct sample *sample = element(&draft, 0);
	if (!link || !sample)
		return STOP_MISS;
	if (!known || !is_decided(m, op))
		return STOP_UNKNOWN;
	__u64 taken = holds(m, op);
	if (link->from) {
		__u64 length = sample->length;
		if (length > SAMPLE_DATA - 2)
			return STOP_LIMIT;
		sample->data[length] = (link->from + m->regs[REG_BASE]) | taken << 63;
		sample->data[length + 1] = to;
		sample->length += 2;
		m->words += link->is_word;
		if (m->words >= MAX_WORDS)
			return STOP_FULL;
	}
	if (!taken)
		return GO_ON;
	m->pc = link->op;
	return m->pc ? GO_ON : enter(to);
}

// Runs one micro-op. Being global, it is verified once and not at each turn of the loop.
__noinline int step(void)
{
	struct machine *m = element(&machines, 0);
	if (!m)
		return STOP_MISS;
	const struct op *op = element(&ops, m->pc++);
	if (!op)
		return STOP_MISS;
	__u64 a = m->regs[op->a], b = operand(m, op), known = is_known(m, op->a) & is_known(m, op->b);
	if (op->code >= OP_ADD)
		return compute(m, op, a, b, known);

	switch (op->code) {
	case OP_LOAD:
		return load(m, op, a + b, known);
	case OP_STORE:
		return store(m, a + b, 8 - pad_of(op) / 8, known, m->regs[op->dst], is_known(m, op->dst));
	case OP_CLOBBER:
		return store(m, a, b, known, 0, 0);
	case OP_TRANSFER:
		return transfer(m, op, b, known);
	case OP_SELECT: {
		__u64 second = holds(m, op);
		known = is_decided(m, op) & is_known(m, second ? op->b : op->a);
		set(m, op->dst, (second ? b : a) << pad_of(op) >> pad_of(op), known);
		return GO_ON;
	}
	case OP_DEPOSIT: {
		__u64 position = op->aux & 63, field = ~0ULL >> pad_of(op) << position;
		set(m, op->dst, (a & ~field) | (b << position & field), known);
		return GO_ON;
	}
	case OP_FORGET:
		m->known[op->dst >> 6] &= ~op->imm;
		m->known_flags &= ~op->flags;
		return GO_ON;
	}
	return STOP_UNSUPPORTED;
}

__noinline int run(__u64 address)
{
	int stop = enter(address);
	for (int steps = 0; !stop && steps < MAX_STEPS; steps++)
		stop = step();
	return stop ?: STOP_LIMIT;
}

static __always_inline void reset(struct machine *m, struct bpf_perf_event_data *ctx)
{
	// The verifier allows only single words to be read from the context.
#define REG(name) read_once(ctx->regs.name)
	__u64 *r = m->regs;
	r[0] = REG(rax), r[1] = REG(rcx), r[2] = REG(rdx), r[3] = REG(rbx);
	r[4] = REG(rsp), r[5] = REG(rbp), r[6] = REG(rsi), r[7] = REG(rdi);
	r[8] = REG(r8), r[9] = REG(r9), r[10] = REG(r10), r[11] = REG(r11);
	r[12] = REG(r12), r[13] = REG(r13), r[14] = REG(r14), r[15] = REG(r15);
	__u64 eflags = REG(eflags);
	m->flags = (eflags & 1) * CARRY | (eflags >> 6 & 1) * ZERO | (eflags >> 7 & 1) * SIGN |
		   (eflags >> 11 & 1) * OVERFLOW | (eflags >> 2 & 1) * PARITY;
	m->known_flags = ALL_FLAGS;

	__builtin_memset(m->known, 0, sizeof(m->known));
	m->known[0] = ((2 << REG_ZERO) - 1) | 1 << REG_BASE;
	r[REG_ZERO] = 0;
	struct task_struct *task = (void *)bpf_get_current_task();
	if (!bpf_core_read(&r[REG_THREAD], sizeof(*r), &task->thread.fsbase))
		m->known[0] |= 1 << REG_THREAD;

	m->words = m->stores = m->stored = 0;
	__builtin_memset(m->verified, 0, sizeof(m->verified));
}

// Backs off from a site whose path was not worth following, and blacklists it the second time.
static __always_inline enum verdict back_off(struct entry *site, enum stop stop, __u32 words)
{
	if (stop == STOP_MISS || stop == STOP_FAULT)
		return NO_VERDICT;
	if (words >= (stop == STOP_LIMIT ? MIN_WORDS : 1)) {
		if (site->failures)
			site->failures = 0;
		return NO_VERDICT;
	}
	site->skips = BACKOFF;
	if (++site->failures < MAX_FAILURES)
		return NO_VERDICT;
	return words ? TOO_SHORT : NO_OUTCOME;
}

static __always_inline bool should_skip(struct entry *site)
{
	if (site->failures >= MAX_FAILURES)
		return true;
	if (!site->skips)
		return false;
	site->skips--;
	return true;
}

static __always_inline void look_ahead(struct bpf_perf_event_data *ctx, struct sample *sample)
{
	struct machine *m = element(&machines, 0);
	struct op *header = element(&ops, 0);
	// Translations take string instructions to run upwards.
	if (!m || !header || REG(eflags) & DIRECTION)
		return;
	__u64 evictions = read_once(header->imm), address = REG(rip);
	m->device_mappings = sample->device_mappings;
	reset(m, ctx);

	// A backoff or blacklisting no longer applies once the site's code has been rewritten.
	struct entry *site = find_entry(key_of(address));
	if (site && should_skip(site) && (!site->checksum || enter(address) != STOP_MISS))
		return;

	sample->length = 1;
	__u64 stop = run(address);
	if (read_once(header->imm) != evictions) { // the micro-ops may have changed under the machine
		sample->length = 0;
		return;
	}
	__u64 verdict = site ? back_off(site, stop, m->words) : NO_VERDICT;
	sample->kind = SAMPLE_LOOKAHEAD;
	sample->data[0] = (stop == STOP_MISS ? m->miss : 0) | stop << ADDRESS_BITS | verdict << 56;
}

SEC("perf_event")
int lookahead(struct bpf_perf_event_data *ctx)
{
	struct sample *sample = element(&draft, 0);
	if (!sample)
		return 0;
	look_ahead(ctx, sample);
	bpf_tail_call(ctx, &stages, FINISH);
	submit(sample);
	return 0;
}
