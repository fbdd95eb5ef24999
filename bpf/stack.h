// Takes a thread's user registers, and copies as much of its stack as is in use. User space unwinds it.
#pragma once

#include "kernel.h"

#define CHUNK 1024	 // divides a page, so each chunk can be read either whole or not at all
#define MAX_CHUNKS 64
#define UNBOUNDED_CHUNKS 32 // of a stack whose end is not known
#define OUTER_CHUNKS 16
#define LARGEST_STACK (1ULL << 30)
#define RED_ZONE 128 // below the stack pointer, where a function may keep saved registers

// Registers are stored by their DWARF numbers.
#ifdef __TARGET_ARCH_x86
enum { SP = 7, GO_G = 14, PC = 16 };
#define USER_64_BIT_CODE 0x33
typedef struct pt_regs saved_registers;

#define TAKE_REGISTERS(to, from)                                                                                   \
	({                                                                                                         \
		to[0] = read_once((from)->rax), to[1] = read_once((from)->rdx), to[2] = read_once((from)->rcx);    \
		to[3] = read_once((from)->rbx), to[4] = read_once((from)->rsi), to[5] = read_once((from)->rdi);    \
		to[6] = read_once((from)->rbp), to[7] = read_once((from)->rsp), to[8] = read_once((from)->r8);     \
		to[9] = read_once((from)->r9), to[10] = read_once((from)->r10), to[11] = read_once((from)->r11);   \
		to[12] = read_once((from)->r12), to[13] = read_once((from)->r13), to[14] = read_once((from)->r14); \
		to[15] = read_once((from)->r15), to[PC] = read_once((from)->rip);                                  \
		(__u16) read_once((from)->cs) == USER_64_BIT_CODE;                                                 \
	})
#define thread_pointer(task) BPF_CORE_READ(task, thread.fsbase)
#else
enum { GO_G = 28, SP = 31, PC = 32 };
#define MODE_BITS 0x1f // all are 0 in 64-bit user space
typedef typeof(((struct bpf_perf_event_data *)0)->regs) saved_registers;

#define TAKE_REGISTERS(to, from)                                          \
	({                                                                \
		_Pragma("unroll") for (int i = 0; i < 31; i++)            \
			to[i] = read_once((from)->regs[i]);               \
		to[SP] = read_once((from)->sp), to[PC] = read_once((from)->pc); \
		!(read_once((from)->pstate) & MODE_BITS);                 \
	})
#define thread_pointer(task) BPF_CORE_READ(task, thread.uw.tp_value)
#endif

// Returns where the kernel saved the user's registers when the thread entered it.
static __always_inline void *user_registers(struct task_struct *task)
{
	const __u64 kernel_stack_size = 16 << 10;
	if (bpf_core_enum_value_exists(enum bpf_func_id___kernel, BPF_FUNC_task_pt_regs___kernel))
		return (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
	return BPF_CORE_READ(task, stack) + kernel_stack_size - bpf_core_type_size(struct pt_regs___kernel);
}

// Takes the registers with which the thread entered the kernel, and reports whether it runs 64-bit code.
static __always_inline bool take_saved_registers(struct sample *sample)
{
	struct task_struct *task = current();
	saved_registers saved;
	// During an exec the registers are still the old program's.
	if (BPF_CORE_READ_BITFIELD_PROBED(task, in_execve) || bpf_probe_read_kernel(&saved, sizeof(saved), user_registers(task)))
		return false;
	return TAKE_REGISTERS(sample->registers, &saved);
}

// Plans the copy of a stack. If it is too deep, the inner frames are kept.
static __always_inline void plan(struct sample *sample, int region, __u64 start, __u64 end, __u64 room)
{
	start = (start - RED_ZONE) & -CHUNK;
	__u64 chunks = (end - start + CHUNK - 1) / CHUNK;
	sample->stack_start[region] = start;
	sample->stack_chunks[region] = chunks < room ? chunks : room;
}

// Plans the copy of a second stack whose pointer is not known, from its outer end.
static __always_inline void plan_outer(struct sample *sample, __u64 low, __u64 end)
{
	const __u64 most = OUTER_CHUNKS * CHUNK;
	plan(sample, 1, end - low > most ? end - most : low + RED_ZONE, end, MAX_CHUNKS - sample->stack_chunks[0]);
}

// The start of Go's runtime.g, which has been the same in every release.
struct goroutine {
	__u64 low, high, unused[4], m, saved_sp;
};

#define read_user(to, from) (!bpf_probe_read_user(to, sizeof(*(to)), (void *)(from)))

// Reads a goroutine, and reports whether it has a stack and a thread.
static __always_inline bool read_goroutine(struct goroutine *g, __u64 address)
{
	return read_user(g, address) && g->high - g->low <= LARGEST_STACK && g->m;
}

// Reads the goroutine in Go's register, and reports whether the thread is on its stack.
static __always_inline bool runs_goroutine(struct goroutine *g, struct sample *sample)
{
	return read_goroutine(g, sample->registers[GO_G]) && g->low <= sample->registers[SP] && sample->registers[SP] < g->high;
}

// Plans the copy for a thread of a Go program, and reports whether it is one that Go knows. While it
// runs C, the vDSO or part of the runtime, its callers are on the stack of its goroutine.
static __always_inline bool plan_go(struct sample *sample, struct task_struct *task)
{
	struct goroutine g, user;
	__u64 sp = sample->registers[SP], address = sample->registers[GO_G];
	if (!runs_goroutine(&g, sample) &&
	    !(read_user(&address, thread_pointer(task) + sample->member.go_tls) && read_goroutine(&g, address)) &&
	    !read_goroutine(&g, address = sample->registers[GO_G]))
		return false;
	if (sp < g.low || sp >= g.high) {
		plan(sample, 0, sp, sp + 2 * CHUNK, MAX_CHUNKS);
		plan_outer(sample, g.low, g.high);
		return true;
	}
	plan(sample, 0, sp, g.high, MAX_CHUNKS);
	// The goroutine is m.curg, at the first of these offsets from Go 1.25 and at the second before.
	__u64 candidates[2];
	if (!read_user(&candidates, g.m + 184) || candidates[0] == address || candidates[1] == address)
		return true;
	if ((candidates[0] && read_goroutine(&user, candidates[0]) && user.m == g.m) ||
	    (candidates[1] && read_goroutine(&user, candidates[1]) && user.m == g.m))
		if (user.low <= user.saved_sp && user.saved_sp < user.high)
			plan(sample, 1, user.saved_sp, user.high, MAX_CHUNKS - sample->stack_chunks[0]);
	return true;
}

// Finds where the stack ends. The first thread's ends at its arguments. The C library puts the control
// block of any other thread at the end of its stack.
static __always_inline void plan_native(struct sample *sample, struct task_struct *task)
{
	__u64 sp = sample->registers[SP], signal_stack = BPF_CORE_READ(task, sas_ss_sp), signal_size = BPF_CORE_READ(task, sas_ss_size);
	__u64 end = sample->pid == sample->tid ? BPF_CORE_READ(task, mm, start_stack) : thread_pointer(task);
	if (sp - signal_stack < signal_size) {
		plan(sample, 0, sp, signal_stack + signal_size, MAX_CHUNKS);
		plan_outer(sample, 0, end);
		return;
	}
	if (end - sp > LARGEST_STACK) // a thread that has forked keeps its stack
		end = thread_pointer(task);
	sample->stack_bounded = end - sp <= LARGEST_STACK;
	plan(sample, 0, sp, sample->stack_bounded ? end + 8 : sp + UNBOUNDED_CHUNKS * CHUNK, MAX_CHUNKS);
	// What makes a stack so deep is often one large array, and the callers are beyond it.
	if (sample->stack_bounded && end - sp > (MAX_CHUNKS - 2) * CHUNK) {
		sample->stack_chunks[0] = MAX_CHUNKS - OUTER_CHUNKS - 2;
		plan_outer(sample, sp, end + 8);
	}
}

// Until the reader has found that a program is Go's, its stacks would seem endless and fill the ring.
static __always_inline void plan_stack(struct sample *sample)
{
	struct task_struct *task = current();
	struct goroutine g;
	if (!sample->member.is_go || !plan_go(sample, task)) {
		plan_native(sample, task);
		if (sample->stack_chunks[0] >= UNBOUNDED_CHUNKS && runs_goroutine(&g, sample)) {
			plan(sample, 0, sample->registers[SP], g.high, MAX_CHUNKS);
			sample->stack_chunks[1] = 0;
		}
	}
}

// Returns 1 or 0, without a branch.
static __always_inline __u64 top_bit(__u64 value)
{
	opaque(value);
	value >>= 63;
	opaque(value);
	return value;
}

// Copies the planned chunks, of which there is room for so many. It stops if a device may have been mapped.
// Its only branches leave the loop, because older verifiers would follow every combination of any others.
static __always_inline void copy_stack(struct sample *sample, struct host *host, char *to, int room)
{
	__u64 first = sample->stack_chunks[0], all = first + sample->stack_chunks[1], absent_page = 1;
	__u64 to_second = sample->stack_start[1] - first * CHUNK - sample->stack_start[0];
	sample->stack_missing = ~0ULL;
#pragma nounroll
	for (__u64 i = 0; i < room && i < all && read_once(host->device_mappings) == sample->device_mappings; i++) {
		__u64 from = sample->stack_start[0] + i * CHUNK + top_bit(first - 1 - i) * to_second, page = from & -4096;
		// A large array that was never written leaves pages that are absent. Each is tried once.
		__u64 tried = top_bit(-(page ^ absent_page));
		__u64 copied = tried & ~top_bit(bpf_probe_read_user(to + i * CHUNK, tried * CHUNK, (void *)from));
		sample->stack_missing ^= copied << i;
		absent_page = page | copied;
		// A stack whose end is not known ends with its memory. The first chunk may lie below it.
		__u64 goes_on = copied | sample->stack_bounded | top_bit(i - 1);
		opaque(goes_on);
		if (!goes_on)
			return;
	}
}

// Returns how many chunks a stack may take. Stacks shrink as the ring fills, and leave its last quarter
// to bare samples, so that one instance's deep stacks never cost another its samples.
static __always_inline __u64 allowed_chunks(void)
{
	__s64 room = bpf_ringbuf_query(&samples, BPF_RB_RING_SIZE) / 4 * 3 - bpf_ringbuf_query(&samples, BPF_RB_AVAIL_DATA);
	return room > 0 ? (__u64)room / CHUNK / 16 : 0;
}
