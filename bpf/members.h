// The members are the processes of all instances. These programs follow their forks, execs, exits and mappings.
#pragma once

#include <linux/magic.h>

#include "stack.h"

#define MAX_MEMBERS (1 << 14)

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_MEMBERS);
	__type(key, __u32);
	__type(value, struct member);
} members SEC(".maps");

// The members in whose memory there may be a device. A load from a device can change its state.
// The value is the pid of the memory's owner: the member itself, or its parent after vfork.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_MEMBERS);
	__type(key, __u32);
	__type(value, __u32);
} device_mappers SEC(".maps");

#define FILE_TYPE 0170000
#define CHARACTER_DEVICE 0020000
#define ZERO_DEVICE (1 << 20 | 5)

// Compares two strings. The second must be a constant.
static __always_inline bool is_named(const char *name, const char *wanted)
{
#pragma unroll
	for (int i = 0; i <= __builtin_strlen(wanted); i++)
		if (name[i] != wanted[i])
			return false;
	return true;
}

// Reports whether mapping a file may give access to a device. isDevice in Go decides the same for the
// mappings that a process had before it became a member.
static __always_inline bool is_device(struct file *file)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	char name[16] = {};
	bpf_probe_read_kernel_str(name, sizeof(name), BPF_CORE_READ(file, f_path.dentry, d_name.name));
	switch (BPF_CORE_READ(inode, i_sb, s_magic)) {
	case SYSFS_MAGIC:
	case PROC_SUPER_MAGIC:
	case DEBUGFS_MAGIC:
	case DMA_BUF_MAGIC:
		return true;
	case ANON_INODE_FS_MAGIC:
		return !is_named(name, "[io_uring]") && !is_named(name, "[perf_event]") && !is_named(name, "bpf-map");
	}
	return (BPF_CORE_READ(inode, i_mode) & FILE_TYPE) == CHARACTER_DEVICE &&
	       !(BPF_CORE_READ(inode, i_rdev) == ZERO_DEVICE && is_named(name, "zero"));
}

static __always_inline void note_mapping(struct file *file)
{
	struct host *host = element(&hosts, 0);
	if (!file || !host)
		return;
	if (!host->sees_mappings)
		host->sees_mappings = true;
	__u32 pid = current_pid();
	if (!bpf_map_lookup_elem(&members, &pid) || !is_device(file))
		return;
	__u32 *owner = bpf_map_lookup_elem(&device_mappers, &pid);
	if (owner)
		pid = *owner;
	if (bpf_map_lookup_elem(&members, &pid))
		bpf_map_update_elem(&device_mappers, &pid, &pid, BPF_NOEXIST);
	__sync_fetch_and_add(&host->device_mappings, 1);
}

// One of the next three programs is loaded. Each runs before a new mapping is part of its process.

// From Linux 6.1, mappings are stored in a maple tree. Other trees hit this tracepoint too, so vm_mm is checked.
SEC("raw_tp/ma_write")
int on_mapping_stored(struct bpf_raw_tracepoint_args *ctx)
{
	struct vm_area_struct *mapping = (void *)ctx->args[3];
	struct task_struct *task = current();
	struct mm_struct *mm = BPF_CORE_READ(task, mm);
	if (mapping && mm && BPF_CORE_READ(mapping, vm_mm) == mm)
		note_mapping(BPF_CORE_READ(mapping, vm_file));
	return 0;
}

SEC("fentry/security_mmap_file")
int on_mmap(__u64 *args)
{
	note_mapping((void *)args[0]);
	return 0;
}

SEC("kprobe/security_mmap_file")
int on_mmap_probe(saved_registers *registers)
{
#ifdef __TARGET_ARCH_x86
	note_mapping((void *)registers->rdi);
#else
	note_mapping((void *)registers->regs[0]);
#endif
	return 0;
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *ctx)
{
	__u32 pid = current_pid();
	struct member *parent = bpf_map_lookup_elem(&members, &pid);
	struct task_struct *task = current(), *child = (void *)ctx->args[1];
	if (!parent || BPF_CORE_READ(child, group_leader) != child)
		return 0;
	struct member copy = *parent;
	__u32 child_pid = visible_id(child), *owner = bpf_map_lookup_elem(&device_mappers, &pid);
	if (owner)
		pid = *owner;
	bool shares_memory = BPF_CORE_READ(child, mm) == BPF_CORE_READ(task, mm);
	if (!shares_memory)
		pid = child_pid;
	if (!bpf_map_update_elem(&members, &child_pid, &copy, BPF_ANY) && (owner || shares_memory))
		bpf_map_update_elem(&device_mappers, &child_pid, &pid, BPF_ANY);
	return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *ctx)
{
	__u32 pid = current_pid();
	struct member *member = bpf_map_lookup_elem(&members, &pid);
	struct host *host = element(&hosts, 0);
	if (member) {
		*member = (struct member){.instance = member->instance, .checked = host && host->sees_mappings, .is_new = true};
		bpf_map_delete_elem(&device_mappers, &pid);
	}
	return 0;
}

// Removes a member before its pid can be reused, so that an unrelated process is never sampled.
SEC("raw_tp/sched_process_exit")
int on_exit(struct bpf_raw_tracepoint_args *ctx)
{
	__u32 pid = current_pid();
	struct task_struct *task = current();
	if (bpf_map_lookup_elem(&members, &pid) && BPF_CORE_READ(task, signal, live.counter) == 0) {
		bpf_map_delete_elem(&members, &pid);
		bpf_map_delete_elem(&device_mappers, &pid);
	}
	return 0;
}
