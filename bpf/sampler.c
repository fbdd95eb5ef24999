//go:build ignore

// Turns each tick of a sampling clock into a sample, if it fell on a process of an instance. Also tells the reader,
// which is the collector in user space, of changes to the host.

#include "members.h"

// Holds the look-ahead program, if that is the source.
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} lookahead_program SEC(".maps");

const volatile bool with_branches;

#ifdef __TARGET_ARCH_x86
#define IP(ctx) (ctx)->regs.rip
#define USER_64_BIT_CODE 0x33

// Does not return if the look-ahead program takes over.
static __always_inline void look_ahead(struct bpf_perf_event_data *ctx, struct sample *sample)
{
	if (sample->code_id && !sample->maps_device && (__u16)ctx->regs.cs == USER_64_BIT_CODE)
		bpf_tail_call(ctx, &lookahead_program, 0);
}
#else
#define IP(ctx) (ctx)->regs.pc
#define look_ahead(ctx, sample)
#endif

// The per-CPU clocks run at the highest rate that any instance wants, so the others skip some ticks.
static __always_inline bool is_due(struct instance *instance)
{
	if (!instance->stride || ++instance->skipped < instance->stride)
		return false;
	instance->skipped = 0;
	return true;
}

SEC("perf_event")
int on_tick(struct bpf_perf_event_data *ctx)
{
	__u32 pid = current_pid();
	struct member *member = bpf_map_lookup_elem(&members, &pid);
	if (!member)
		return 0;
	struct instance *instance = element(&instances, member->instance);
	struct sample *sample = element(&draft, 0);
	struct host *host = element(&hosts, 0);
	// A program cannot ask which event ran it, so the per-CPU clocks alone have odd periods.
	if (!instance || !sample || !host || (ctx->sample_period & 1 && !is_due(instance)))
		return 0;

	sample->time = bpf_ktime_get_ns();
	sample->ip = IP(ctx);
	sample->device_mappings = read_once(host->device_mappings);
	sample->maps_device = bpf_map_lookup_elem(&device_mappers, &pid);
	sample->pid = pid;
	sample->tid = current_tid();
	sample->instance = member->instance;
	sample->code_id = member->code_id;
	sample->length = 0;
	sample->urgent = instance->wake;
	if (sample->urgent)
		instance->wake = false;
	if ((__s64)sample->ip < 0) {
		sample->kind = SAMPLE_KERNEL;
		sample->ip = 0;
	} else if (with_branches) {
		long size = bpf_read_branch_records(ctx, sample->data, sizeof(sample->data), 0);
		sample->kind = SAMPLE_LBR;
		sample->length = size > 0 ? size / sizeof(*sample->data) : 0;
	} else {
		sample->kind = SAMPLE_SITE;
		look_ahead(ctx, sample);
	}
	submit(sample);
	return 0;
}

// Wakes the reader when a process is renamed or execs. The kernel's own record of this wakes nobody.
SEC("raw_tp/task_rename")
int on_rename(struct bpf_raw_tracepoint_args *ctx)
{
	struct host *host = element(&hosts, 0);
	struct task_struct *task = (void *)ctx->args[0];
	if (!host || !host->wake_on_rename || BPF_CORE_READ(task, group_leader) != task)
		return 0;
	__u32 pid = visible_id(task);
	if (pid && !bpf_map_lookup_elem(&members, &pid)) {
		host->wake_on_rename = false;
		bpf_ringbuf_output(&samples, &pid, sizeof(pid), BPF_RB_FORCE_WAKEUP);
	}
	return 0;
}

// The kernel silently ends a CPU's events when the CPU goes offline, as all but one do on suspend.
SEC("raw_tp/cpuhp_exit")
int on_hotplug(struct bpf_raw_tracepoint_args *ctx)
{
	struct host *host = element(&hosts, 0);
	if (host)
		__sync_fetch_and_add(&host->hotplug_steps, 1);
	return 0;
}
