//go:build ignore

// Lists the Python frames of the sampled thread. They are on the heap, and are gone by the time that the reader looks.
//
// Each entry is a code object and its stamp: a hash of its name, file and line, by which the reader knows that
// what it finds there later is the same. From Python 3.11, the frames of each call of the interpreter's loop are followed
// by an entry with no stamp, whose address lies in that call's frame on the machine's stack.
// Package cpython has the same walk in Go, for threads that are asleep.

#include "sample.h"

#define MAX_STATES 1024	   // searched for the thread's own
#define HINTS 1024
#define STAMPED_BYTES 64   // from the end of each string
#define UNREADABLE 2	   // a true stamp is odd
#define OWNED_BY_C_STACK 3 // and above

// A thread's id is the address of its control block, which on arm64 lies just below the thread pointer.
#ifdef __TARGET_ARCH_x86
#define CONTROL_BLOCK 0
#else
#define CONTROL_BLOCK 3072
#endif

enum progress { GO_ON, DONE, FAILED };

struct walk {
	struct python_layout layout;
	__u64 device_mappings, thread_pointer;
	__u64 interpreter, state, frame;
	__u64 cframe, outer_cframe, outer_frame; // in 3.11: the loop that is running, and the one that called it
	__u64 earlier_frame;			 // to notice a cycle
	__u64 file, file_stamp;			 // of the last frame
	__u64 text[STAMPED_BYTES / 8];
	__u8 object[256 + 8];
	__u32 length;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct walk);
} walks SEC(".maps");

// Where a thread's state was last found. It is checked before each use.
struct hint {
	__u64 tid, state;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, HINTS);
	__type(key, __u32);
	__type(value, struct hint);
} hints SEC(".maps");

// Fails if another thread may have mapped a device since the sample was taken.
static __always_inline bool read_bytes(struct walk *w, void *to, __u64 size, __u64 from)
{
	struct host *host = element(&hosts, 0);
	return host && read_once(host->device_mappings) == w->device_mappings && !bpf_probe_read_user(to, size, (void *)from);
}

// Returns 0 if the word cannot be read.
static __always_inline __u64 read_word(struct walk *w, __u64 from)
{
	__u64 word = 0;
	read_bytes(w, &word, sizeof(word), from);
	return word;
}

// Reads an object up to the word at an offset.
static __always_inline bool read_object(struct walk *w, __u64 from, __u64 last)
{
	opaque(last);
	return read_bytes(w, w->object, (last & 255) + 8, from);
}

#define field(w, type, name) (*(type *)&(w)->object[(w)->layout.name])
#define max(a, b) ((a) > (b) ? (a) : (b))

// Reports whether a thread state is this thread's and has frames.
static __always_inline bool enter_state(struct walk *w, __u64 state)
{
	if (w->thread_pointer - read_word(w, state + w->layout.thread_id) > CONTROL_BLOCK)
		return false;
	w->frame = w->cframe = read_word(w, state + w->layout.thread_frame);
	if (w->layout.cframe_previous)
		w->frame = read_word(w, w->cframe + w->layout.cframe_frame);
	return w->frame;
}

// Tries one thread state, or moves on to the next interpreter's. Being global, it is verified once.
__noinline int search(void)
{
	struct walk *w = element(&walks, 0);
	if (!w || (!w->state && !w->interpreter))
		return FAILED;
	if (!w->state) {
		w->state = read_word(w, w->interpreter + w->layout.interpreter_threads);
		w->interpreter = read_word(w, w->interpreter + w->layout.interpreter_next);
	} else if (enter_state(w, w->state)) {
		return DONE;
	} else {
		w->state = read_word(w, w->state + w->layout.thread_next);
	}
	return GO_ON;
}

// The thread need not hold the GIL, so its state is looked up by its id. A thread may have a state in each
// interpreter. The newest comes first in the list, and is taken to be the one that it runs.
static __always_inline bool find_state(struct walk *w, struct hint *hint, __u32 tid)
{
	w->interpreter = read_word(w, w->layout.interpreters);
	if (!w->interpreter)
		return false;
	if (hint->tid == tid && !read_word(w, w->interpreter + w->layout.interpreter_next) && enter_state(w, hint->state))
		return true;
	w->state = 0;
	int progress = GO_ON;
	for (int i = 0; !progress && i < MAX_STATES; i++)
		progress = search();
	if (progress != DONE)
		return false;
	*hint = (struct hint){tid, w->state};
	return true;
}

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

// Hashes a string's address, length and last bytes. The address alone would not do, as Python reuses it at once.
__noinline __u64 stamp_text(__u64 address)
{
	struct walk *w = element(&walks, 0);
	if (!w || !read_object(w, address, w->layout.text_state))
		return 0;
	__u64 state = field(w, __u32, text_state) >> (w->layout.text_kind_bit & 31);
	__u64 size = field(w, __u64, text_length) * (state & 7), stamped = size < STAMPED_BYTES ? size : STAMPED_BYTES;
	__u64 end = address + (state & 16 ? w->layout.ascii_size : w->layout.compact_size) + size;
	__builtin_memset(w->text, 0, sizeof(w->text));
	opaque(stamped);
	if (stamped > STAMPED_BYTES || !read_bytes(w, w->text, stamped, end - stamped))
		return 0;
	__u64 hash = mix(address, size);
#pragma unroll
	for (int i = 0; i < STAMPED_BYTES / 8; i++)
		hash = mix(hash, w->text[i]);
	return hash;
}

static __always_inline __u64 stamp_code(struct walk *w, __u64 code)
{
	if (!read_object(w, code, w->layout.code_name))
		return UNREADABLE;
	__u64 name = field(w, __u64, code_name), file = field(w, __u64, code_file), line = field(w, __u32, code_line);
	if (file != w->file)
		w->file = file, w->file_stamp = stamp_text(file);
	return mix(mix(stamp_text(name), w->file_stamp), line) | 1;
}

static __always_inline void add(struct walk *w, __u64 address, __u64 stamp)
{
	struct script_frames *frames = element(&script_frames, 0);
	__u64 at = w->length;
	opaque(at);
	if (frames && at < MAX_SCRIPT_FRAMES) {
		frames->entries[at][0] = address, frames->entries[at][1] = stamp;
		w->length++;
	}
}

static __always_inline void find_outer_loop(struct walk *w)
{
	w->outer_cframe = read_word(w, w->cframe + w->layout.cframe_previous);
	w->outer_frame = read_word(w, w->outer_cframe + w->layout.cframe_frame);
}

// Adds one frame. It fails on a list that the tick caught half linked, which ends too soon or never.
__noinline int step(void)
{
	struct walk *w = element(&walks, 0);
	if (!w)
		return FAILED;
	struct python_layout *l = &w->layout;
	__u64 frame = w->frame;
	if (frame == w->earlier_frame || !read_object(w, frame, max(l->frame_previous, max(l->frame_code, l->frame_owner)) & ~7))
		return FAILED;
	if (w->length % 128 <= 1)
		w->earlier_frame = frame;
	w->frame = field(w, __u64, frame_previous);
	if (l->frame_owner && field(w, __u8, frame_owner) >= OWNED_BY_C_STACK) {
		add(w, frame, 0);
		return w->frame ? GO_ON : DONE;
	}
	__u64 code = field(w, __u64, frame_code) & ~3; // from 3.14 the low bits are tags
	add(w, code, stamp_code(w, code));
	if (l->frame_owner || !l->cframe_previous)
		return w->frame ? GO_ON : l->frame_owner ? FAILED : DONE;
	if (w->frame != w->outer_frame)
		return w->frame ? GO_ON : FAILED;
	add(w, w->cframe, 0);
	w->cframe = w->outer_cframe;
	find_outer_loop(w);
	return w->frame ? GO_ON : DONE;
}

static __always_inline void list_frames(struct sample *sample)
{
	struct walk *w = element(&walks, 0);
	struct hint *hint = element(&hints, sample->tid % HINTS);
	if (!w || !hint)
		return;
	w->layout = sample->member.python;
	w->device_mappings = sample->device_mappings, w->thread_pointer = sample->thread_pointer;
	w->length = w->file = w->earlier_frame = 0;
	if (!find_state(w, hint, sample->tid))
		return;
	if (w->layout.cframe_previous && !w->layout.frame_owner)
		find_outer_loop(w);
	int progress = GO_ON;
	for (int i = 0; !progress && i < MAX_SCRIPT_FRAMES; i++)
		progress = step();
	if (progress == FAILED)
		hint->tid = 0;
	else
		sample->script_length = w->length;
}

SEC("perf_event")
int walk_python(struct bpf_perf_event_data *ctx)
{
	struct sample *sample = element(&draft, 0);
	if (!sample)
		return 0;
	list_frames(sample);
	look_ahead_and_finish(ctx, sample);
	submit(sample);
	return 0;
}
