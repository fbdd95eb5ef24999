// What the programs share: the sample, and the ring that carries it to user space.
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#ifdef __TARGET_ARCH_arm64
// Spelled out, so that the arm64 object builds without that architecture's headers.
struct bpf_perf_event_data {
	struct {
		__u64 regs[31], sp, pc, pstate;
	} regs;
	__u64 sample_period;
};
#else
#include <linux/bpf_perf_event.h>
#endif

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define SAMPLE_DATA 96 // room for 32 hardware branch records

enum __attribute__((packed)) sample_kind {
	SAMPLE_KERNEL,	  // data holds the kernel's frames, innermost first
	SAMPLE_SITE,	  // only the address is known
	SAMPLE_UNFOLLOWED, // the same, by choice
	SAMPLE_LOOKAHEAD, // data holds the path ahead
	SAMPLE_LBR,	  // data holds struct perf_branch_entry records
	SAMPLE_SCHEDULER, // data holds the frames of the scheduler's interrupt, then any that it interrupted
};

// Where a CPython keeps its threads and frames. Layout in package cpython is the same, and explains the fields.
struct python_layout {
	__u64 interpreters; // 0 if the process has no Python
	__u16 interpreter_next, interpreter_threads;
	__u8 thread_next, thread_id, thread_frame;
	__u8 cframe_frame, cframe_previous;
	__u8 frame_previous, frame_code, frame_owner;
	__u8 code_name, code_file, code_line;
	__u8 text_length, text_state, text_kind_bit, ascii_size, compact_size;
};

// A file's code, whose translations are by offset from its start, and so serve wherever it is mapped.
struct module {
	__u64 start;
	__u32 size;
	__u16 code_id;
	__u16 pad;
};

#define MAX_MODULES 8

// A process of an instance.
struct member {
	struct python_layout python;
	struct module modules[MAX_MODULES];
	__s32 go_tls; // where a Go program keeps its goroutine, from the thread pointer
	__u16 instance;
	__u16 code_id; // selects the translations of code outside the modules; 0 turns look-ahead off
	bool is_go;
	bool checked; // it mapped no device before the programs began to watch it
	bool is_new;  // it has had no sample since its exec
	__u8 pad;
};

#ifdef __TARGET_ARCH_x86
#define REGISTERS 17
#else
#define REGISTERS 33
#endif

// In the ring, the chunks of the stack follow the whole of this. Those of the script frames end the record, last first.
struct sample {
	__u64 time; // CLOCK_MONOTONIC
	__u64 ip;
	__u64 device_mappings; // the host's count, just before maps_device was looked up
	__u32 pid, tid;
	struct member member;
	enum sample_kind kind;
	__u8 length; // of data
	bool urgent; // wake the reader
	bool maps_device;
	bool has_registers;
	bool stack_bounded;    // its end is known
	__u8 stack_chunks[2];  // of the stack, and of a second one that the callers may be on
	__u16 script_length;   // the entries of script_frames
	__u16 place;	       // see novelty.h
	__u64 thread_pointer;  // set only for Python
	__u64 stack_start[2];
	__u64 stack_missing; // a bit for each chunk that could not be read
	__u64 registers[REGISTERS]; // of user space
	__u64 data[SAMPLE_DATA];
};

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4 << 20);
} samples SEC(".maps");

// The sample being put together on each CPU.
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct sample);
} draft SEC(".maps");

#define MAX_SCRIPT_FRAMES 512

// The frames that a runtime keeps on the heap, for the sample being put together.
struct script_frames {
	__u64 entries[MAX_SCRIPT_FRAMES][2];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct script_frames);
} script_frames SEC(".maps");

// A tick runs on_tick, then those of these that it needs, in order.
enum stage { WALK_PYTHON, LOOK_AHEAD, BOUND_STACK, FINISH, STAGES };

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, STAGES);
	__type(key, __u32);
	__type(value, __u32);
} stages SEC(".maps");

#define MAX_INSTANCES 1024
#define PLACE_BITS 12
#define PLACES (1 << PLACE_BITS)

// What user space and the programs tell each other about an instance. It is mapped, so neither needs a system call.
struct instance {
	__u64 lost;   // samples that found the ring full
	__u64 busy;   // samples that found it locked
	__u64 spent;  // nanoseconds in these programs
	__u32 stride; // keep every stride-th sample from the per-CPU clocks; 0 for none
	__u32 skipped; // samples skipped since the last that was kept
	__u32 wake;   // wake the reader at the next sample
	__u32 wake_for_new; // and at the first of each new program, so that it soon has its modules
	__u32 unfollowed; // of every 256 ticks, those that get no look-ahead
	__u32 scheduler_share; // of every 65,536 ticks of the scheduler's clock, those that are kept

	// See novelty.h.
	__s32 novelty, novelty_limit;
	__s16 if_familiar, if_unfamiliar;
	__u32 pad;
	__u64 familiar[PLACES / 64];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, MAX_INSTANCES);
	__type(key, __u32);
	__type(value, struct instance);
} instances SEC(".maps");

// What user space and the programs tell each other about the host.
struct host {
	__u64 device_mappings; // how many device mappings the members have made
	__u64 in_timer_hook;   // about how many nanoseconds on_timer has taken, apart from samples
	__u32 hotplug_steps;   // changes whenever a CPU comes or goes
	__u32 wake_on_rename;  // wake the reader when a process that is no member is next renamed
	bool sees_mappings;    // the hook on mappings has run
	bool sees_scheduler;   // on_timer has seen the scheduler's clock tick
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct host);
} hosts SEC(".maps");

// Hides a value from the compiler, which would otherwise drop a bound that the verifier needs.
#define opaque(x) asm volatile("" : "+r"(x))

// Reads a value that another CPU may be changing.
#define read_once(x) (*(volatile typeof(x) *)&(x))

static __always_inline void *element(void *array, __u32 index)
{
	return bpf_map_lookup_elem(array, &index);
}

static __always_inline bool is_half_full(void)
{
	return bpf_ringbuf_query(&samples, BPF_RB_AVAIL_DATA) > bpf_ringbuf_query(&samples, BPF_RB_RING_SIZE) / 2;
}

// It returns only if the stages are not loaded.
static __always_inline void look_ahead_and_finish(void *ctx, struct sample *sample)
{
	if (sample->kind == SAMPLE_SITE && sample->member.code_id)
		bpf_tail_call(ctx, &stages, LOOK_AHEAD);
	bpf_tail_call(ctx, &stages, FINISH);
}

// Waking the reader costs as much as several samples, so it sleeps until its own timer unless the
// sample is urgent or the ring is half full.
// It sends no stack.
static __always_inline void submit(struct sample *sample)
{
	sample->script_length = sample->stack_chunks[0] = sample->stack_chunks[1] = 0;
	bool filling = is_half_full(), wake = sample->urgent || filling;
	__u64 size = __builtin_offsetof(struct sample, data) + 8 * sample->length;
	opaque(size);
	if (size > sizeof(*sample))
		return;
	// In an NMI, some kernels fail the write in place of waiting for the ring's lock.
	long failed = 1;
	for (int tries = 0; failed && tries < 3; tries++)
		failed = bpf_ringbuf_output(&samples, sample, size, wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
	struct instance *instance = element(&instances, sample->member.instance);
	if (!instance)
		return;
	if (failed && filling)
		__sync_fetch_and_add(&instance->lost, 1);
	else if (failed)
		__sync_fetch_and_add(&instance->busy, 1);
	__sync_fetch_and_add(&instance->spent, bpf_ktime_get_ns() - sample->time);
}

// The helpers that read memory are open to GPL-compatible programs only.
char LICENSE[] SEC("license") = "Dual MIT/GPL";
