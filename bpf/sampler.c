//go:build ignore

// Turns each tick of a sampling clock into a sample, if it fell on a process of a target, and keeps
// the set of those processes as they fork, exec and exit.

#include "sample.h"

#define CORE __attribute__((preserve_access_index))

struct pid_namespace {
	struct ns_common {
		unsigned int inum;
	} CORE ns;
} CORE;

struct upid {
	int nr;
	struct pid_namespace *ns;
} CORE;

struct pid {
	unsigned int level;
	struct upid numbers[1];
} CORE;

struct mm_struct {
	unsigned long total_vm, data_vm, exec_vm, stack_vm;
} CORE;

struct signal_struct {
	struct {
		int counter;
	} CORE live;
} CORE;

struct task_struct {
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct mm_struct *mm;
	struct signal_struct *signal;
} CORE;

// A process of a target.
struct member {
	__u64 layout; // the last layout in which user space found no device
	__u16 target;
	__u16 space;
	__u32 waited; // samples since its layout changed
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1 << 14);
	__type(key, __u32);
	__type(value, struct member);
} members SEC(".maps");

// Holds the look-ahead program, if that is the source.
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} follower SEC(".maps");

// The inode of the reader's PID namespace, or 0 for the host's.
const volatile __u32 pid_namespace;

const volatile bool with_branches;

#define MAX_NESTING 32 // MAX_PID_NS_LEVEL

// Returns the id that the reader knows a thread by, or 0 if it cannot see the thread.
static __always_inline __u32 visible_id(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *number = (void *)pid + bpf_core_field_offset(pid->numbers);
	if (!pid_namespace)
		return BPF_CORE_READ(number, nr);
	__u32 deepest = BPF_CORE_READ(pid, level);
	for (__u32 level = 1; level <= deepest && level <= MAX_NESTING; level++) {
		number = (void *)number + bpf_core_type_size(struct upid);
		if (BPF_CORE_READ(number, ns, ns.inum) == pid_namespace)
			return BPF_CORE_READ(number, nr);
	}
	return 0;
}

static __always_inline struct task_struct *current(void)
{
	return (void *)bpf_get_current_task();
}

static __always_inline __u32 current_pid(void)
{
	struct task_struct *task = current();
	return pid_namespace ? visible_id(BPF_CORE_READ(task, group_leader)) : bpf_get_current_pid_tgid() >> 32;
}

static __always_inline __u32 current_tid(void)
{
	return pid_namespace ? visible_id(current()) : bpf_get_current_pid_tgid();
}

#ifdef __TARGET_ARCH_x86
#define IP(ctx) (ctx)->regs.rip
#define USER_64_BIT_CODE 0x33
#define PATIENCE 8

// A load from a device can change the device, and user space hears of a new mapping some time after
// it is made. The layout is the amount of memory that is neither private data, stack nor code, so
// mapping a device alters it; look-ahead waits until user space has vetted each new one.
static __always_inline __u64 layout(void)
{
	struct task_struct *task = current();
	struct mm_struct *mm = BPF_CORE_READ(task, mm);
	return 1 + BPF_CORE_READ(mm, total_vm) - BPF_CORE_READ(mm, data_vm) - BPF_CORE_READ(mm, exec_vm) -
	       BPF_CORE_READ(mm, stack_vm);
}

// Does not return if the look-ahead program takes over.
static __always_inline void look_ahead(struct bpf_perf_event_data *ctx, struct sample *sample, struct member *member)
{
	if (!sample->space || (__u16)ctx->regs.cs != USER_64_BIT_CODE)
		return;
	__u64 now = layout();
	if (now == member->layout) {
		bpf_tail_call(ctx, &follower, 0);
		return;
	}
	sample->layout = now;
	// The reader may be a second away, so it is woken if several samples have had to wait.
	if (++member->waited == PATIENCE)
		sample->urgent = true;
}
#else
#define IP(ctx) (ctx)->regs.pc
#define look_ahead(ctx, sample, member)
#endif

// A per-CPU clock serves all targets that want one, at the highest rate among them.
static __always_inline bool is_due(struct target *target)
{
	if (!target->stride || ++target->passed < target->stride)
		return false;
	target->passed = 0;
	return true;
}

SEC("perf_event")
int on_tick(struct bpf_perf_event_data *ctx)
{
	__u32 pid = current_pid();
	struct member *member = bpf_map_lookup_elem(&members, &pid);
	if (!member)
		return 0;
	struct target *target = element(&targets, member->target);
	struct sample *sample = element(&draft, 0);
	// A program cannot ask which event ran it, so the per-CPU clocks alone have odd periods.
	if (!target || !sample || (ctx->sample_period & 1 && !is_due(target)))
		return 0;

	sample->time = bpf_ktime_get_ns();
	sample->ip = IP(ctx);
	sample->layout = 0;
	sample->pid = pid;
	sample->tid = current_tid();
	sample->target = member->target;
	sample->space = member->space;
	sample->length = 0;
	sample->urgent = target->wake;
	if (sample->urgent)
		target->wake = false;
	if ((__s64)sample->ip < 0) {
		sample->kind = SAMPLE_KERNEL;
		sample->ip = 0;
	} else if (with_branches) {
		long size = bpf_read_branch_records(ctx, sample->data, sizeof(sample->data), 0);
		sample->kind = SAMPLE_LBR;
		sample->length = size > 0 ? size / sizeof(*sample->data) : 0;
	} else {
		sample->kind = SAMPLE_SITE;
		look_ahead(ctx, sample, member);
	}
	submit(sample);
	return 0;
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *ctx)
{
	__u32 pid = current_pid();
	struct member *parent = bpf_map_lookup_elem(&members, &pid);
	struct task_struct *child = (void *)ctx->args[1];
	if (!parent || BPF_CORE_READ(child, group_leader) != child)
		return 0;
	struct member copy = *parent;
	pid = visible_id(child);
	bpf_map_update_elem(&members, &pid, &copy, BPF_ANY);
	return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *ctx)
{
	__u32 pid = current_pid();
	struct member *member = bpf_map_lookup_elem(&members, &pid);
	if (member) {
		member->space = 0;
		member->layout = 0;
	}
	return 0;
}

// Forgetting a process here, before its pid can be reused, means that no stranger is ever sampled.
SEC("raw_tp/sched_process_exit")
int on_exit(struct bpf_raw_tracepoint_args *ctx)
{
	__u32 pid = current_pid();
	struct task_struct *task = current();
	if (bpf_map_lookup_elem(&members, &pid) && BPF_CORE_READ(task, signal, live.counter) == 0)
		bpf_map_delete_elem(&members, &pid);
	return 0;
}
