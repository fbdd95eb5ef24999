// The parts of the kernel's types that the programs read. The loader finds their offsets by name.
#pragma once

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

struct signal_struct {
	struct {
		int counter;
	} CORE live;
} CORE;

struct mm_struct {
	unsigned long start_stack;
} CORE;

struct thread_struct {
#ifdef __TARGET_ARCH_x86
	unsigned long fsbase;
#else
	struct {
		unsigned long tp_value;
	} CORE uw;
#endif
} CORE;

struct hrtimer {
	void *function;
} CORE;

struct pt_regs___kernel {
	unsigned long sp;
} CORE;

enum bpf_func_id___kernel { BPF_FUNC_task_pt_regs___kernel };

struct task_struct {
	void *stack;
	unsigned in_execve : 1;
	unsigned long sas_ss_sp, sas_ss_size;
	struct thread_struct thread;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct mm_struct *mm;
	struct signal_struct *signal;
} CORE;

struct super_block {
	unsigned long s_magic;
} CORE;

struct inode {
	unsigned short i_mode;
	__u32 i_rdev;
	struct super_block *i_sb;
} CORE;

struct dentry {
	struct qstr {
		const unsigned char *name;
	} CORE d_name;
} CORE;

struct file {
	struct path {
		struct dentry *dentry;
	} CORE f_path;
	struct inode *f_inode;
} CORE;

struct vm_area_struct {
	unsigned long vm_start, vm_end;
	struct mm_struct *vm_mm;
	struct file *vm_file;
} CORE;

// The inode of the reader's PID namespace, or 0 for the host's.
const volatile __u32 pid_namespace;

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
