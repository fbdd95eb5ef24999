//go:build ignore

// Turns each tick of a sampling clock into a sample, if it fell on a process of an instance. Also tells the reader,
// which is the collector in user space, of changes to the host.

#include "members.h"
#include "novelty.h"

const volatile bool with_branches;

#ifdef __TARGET_ARCH_x86
#define IP(ctx) (ctx)->regs.rip
#else
#define IP(ctx) (ctx)->regs.pc
#endif

// The per-CPU clocks run at the highest rate that any instance wants, so the others skip some ticks.
static __always_inline bool is_due(struct instance *instance)
{
	if (!instance->stride || ++instance->skipped < instance->stride)
		return false;
	instance->skipped = 0;
	return true;
}

static __always_inline void begin(struct sample *sample, __u32 pid, struct member *member, struct instance *instance, struct host *host)
{
	sample->time = bpf_ktime_get_ns();
	sample->device_mappings = read_once(host->device_mappings);
	sample->maps_device = bpf_map_lookup_elem(&device_mappers, &pid);
	sample->pid = pid;
	sample->tid = current_tid();
	sample->member = *member;
	sample->script_length = sample->length = sample->stack_chunks[0] = sample->stack_chunks[1] = 0;
	sample->stack_bounded = true;
	sample->urgent = instance->wake;
	if (sample->urgent)
		instance->wake = false;
	if (member->is_new) {
		sample->urgent |= instance->wake_for_new;
		member->is_new = false;
	}
}

static __always_inline void take_kernel_frames(void *ctx, struct sample *sample, enum sample_kind kind)
{
	long size = bpf_get_stack(ctx, sample->data, sizeof(sample->data), 0);
	sample->kind = kind;
	sample->length = size > 0 ? size / sizeof(*sample->data) : 0;
}

// Runs the stages that a sample needs, of which the last sends it.
static __always_inline void run_stages(void *ctx, struct sample *sample, struct instance *instance)
{
	if (sample->has_registers) {
		sample->place = place_of(sample);
		sample->urgent |= is_novel(instance, sample->place);
		// A tail call does not return, unless its stage is not loaded.
		if (sample->maps_device || !sample->member.checked) {
			bpf_tail_call(ctx, &stages, BOUND_STACK);
		} else {
			plan_stack(sample);
			if (sample->member.python.interpreters) {
				struct task_struct *task = current();
				sample->thread_pointer = thread_pointer(task);
				bpf_tail_call(ctx, &stages, WALK_PYTHON);
			}
			look_ahead_and_finish(ctx, sample);
		}
	}
	submit(sample);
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

	begin(sample, pid, member, instance, host);
	sample->ip = IP(ctx);
	if ((__s64)sample->ip < 0) {
		take_kernel_frames(ctx, sample, SAMPLE_KERNEL);
	} else if (with_branches) {
		long size = bpf_read_branch_records(ctx, sample->data, sizeof(sample->data), 0);
		sample->kind = SAMPLE_LBR;
		sample->length = size > 0 ? size / sizeof(*sample->data) : 0;
	} else {
		sample->kind = (__u8)bpf_get_prandom_u32() < instance->unfollowed ? SAMPLE_UNFOLLOWED : SAMPLE_SITE;
	}
	sample->has_registers = sample->kind == SAMPLE_KERNEL ? take_saved_registers(sample) : TAKE_REGISTERS(sample->registers, &ctx->regs);
	run_stages(ctx, sample, instance);
	return 0;
}

// The kernel function that the scheduler's timer runs.
const volatile __u64 scheduler_function;

#define TIMED_CALLS 64 // one in so many is timed, so that CPUs seldom share a cache line

// Samples at the ticks of the scheduler's clock, which interrupts each busy CPU anyway.
SEC("raw_tp/hrtimer_expire_entry")
int on_timer(struct bpf_raw_tracepoint_args *ctx)
{
	__u32 random = bpf_get_prandom_u32();
	__u64 start = (random >> 16) % TIMED_CALLS ? 0 : bpf_ktime_get_ns();
	struct hrtimer *timer = (void *)ctx->args[0];
	struct host *host = element(&hosts, 0);
	if (!host)
		return 0;
	struct member *member = 0;
	__u32 pid = 0;
	if ((__u64)BPF_CORE_READ(timer, function) == scheduler_function) {
		if (!host->sees_scheduler)
			host->sees_scheduler = true;
		pid = current_pid();
		member = bpf_map_lookup_elem(&members, &pid);
	}
	if (start)
		__sync_fetch_and_add(&host->in_timer_hook, (bpf_ktime_get_ns() - start) * TIMED_CALLS);
	if (!member)
		return 0;
	struct instance *instance = element(&instances, member->instance);
	struct sample *sample = element(&draft, 0);
	if (!instance || !sample || (__u16)random >= instance->scheduler_share)
		return 0;

	begin(sample, pid, member, instance, host);
	take_kernel_frames(ctx, sample, SAMPLE_SCHEDULER);
	sample->has_registers = take_saved_registers(sample);
	sample->ip = sample->registers[PC];
	run_stages(ctx, sample, instance);
	return 0;
}

static long keep_within(struct task_struct *task, struct vm_area_struct *mapping, void *unused)
{
	struct sample *sample = element(&draft, 0);
	if (!sample || mapping->vm_file)
		return 0;
	plan_native(sample, current()); // finding a goroutine would read other memory
	__u64 start = sample->stack_start[0], end = start + CHUNK * sample->stack_chunks[0];
	plan(sample, 0, (start < mapping->vm_start ? mapping->vm_start : start) + RED_ZONE,
	     end < mapping->vm_end ? end : mapping->vm_end, MAX_CHUNKS);
	sample->stack_chunks[1] = 0;
	return 0;
}

// Where a process may map a device, the copy stays within the anonymous mapping that holds the stack.
// It needs Linux 5.17.
SEC("perf_event")
int bound_stack(struct bpf_perf_event_data *ctx)
{
	struct sample *sample = element(&draft, 0);
	if (!sample)
		return 0;
	bpf_find_vma(bpf_get_current_task_btf(), sample->registers[SP], keep_within, 0, 0);
	bpf_tail_call(ctx, &stages, FINISH);
	return 0;
}

static __always_inline __u64 script_chunks(struct sample *sample)
{
	return (sample->script_length * sizeof(__u64[2]) + CHUNK - 1) / CHUNK;
}

// Fills the room from its end, so that the verifier knows each place. Where room is short, the stack loses its outer part.
static __always_inline void copy_script_frames(struct sample *sample, char *to, int room)
{
	char *from = sample->script_length ? element(&script_frames, 0) : 0;
	for (int i = 0; from && i < room && i < sizeof(struct script_frames) / CHUNK && i < script_chunks(sample); i++)
		bpf_probe_read_kernel(to + (room - 1 - i) * CHUNK, CHUNK, from + i * CHUNK);
}

// The size of a reservation must be a constant, so there is one for each of several sizes.
#define SEND_WITH(room)                                                                                \
	if (chunks <= room) {                                                                         \
		char *record = bpf_ringbuf_reserve(&samples, sizeof(*sample) + room * CHUNK, 0);       \
		if (!record)                                                                           \
			goto without_stack;                                                            \
		copy_stack(sample, host, record + sizeof(*sample), room);                              \
		copy_script_frames(sample, record + sizeof(*sample), room);                            \
		bpf_probe_read_kernel(record, sizeof(*sample), sample);                                \
		bpf_ringbuf_submit(record, wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);             \
		goto sent;                                                                             \
	}

// Copies the stack straight into the ring, which is the only place in the kernel that ever holds it.
SEC("perf_event")
int finish(struct bpf_perf_event_data *ctx)
{
	struct sample *sample = element(&draft, 0);
	struct host *host = element(&hosts, 0);
	struct instance *instance = sample ? element(&instances, sample->member.instance) : 0;
	if (!host || !instance)
		return 0;
	__u64 chunks = sample->stack_chunks[0] + sample->stack_chunks[1] + script_chunks(sample), allowed = allowed_chunks();
	bool wake = sample->urgent || is_half_full();
	if (chunks > allowed)
		chunks = allowed;
	if (chunks > MAX_CHUNKS)
		chunks = MAX_CHUNKS;
	if (chunks <= script_chunks(sample))
		goto without_stack;
	SEND_WITH(2)
	SEND_WITH(4)
	SEND_WITH(8)
	SEND_WITH(12)
	SEND_WITH(20)
	SEND_WITH(32)
	SEND_WITH(MAX_CHUNKS)
without_stack:
	submit(sample);
	return 0;
sent:
	__sync_fetch_and_add(&instance->spent, bpf_ktime_get_ns() - sample->time);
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
