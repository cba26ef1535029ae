/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For --stacks: fills a CPU's draft of a sample with what it takes to unwind the current task. */
#pragma once

#include "python.h"

#define COPY_BYTES 4096
#define PID_LEVELS_MAX 8

const volatile struct allocation_config config;

struct draft {
	struct allocation head;
	__u8 data[ALLOCATION_PYTHON_FRAMES * sizeof(struct python_frame) + ALLOCATION_STACK_BYTES];
};

/* The sample that each CPU is putting together. A draft is too large for a per-CPU map. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, u32);
	__type(value, struct draft);
} drafts SEC(".maps");

/* By the program of struct allocation, since a pid outlasts an exec. Only user space writes it. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, u64);
	__type(value, struct python_layout);
} pythons SEC(".maps");

static __always_inline struct draft *this_draft(void)
{
	return bpf_map_lookup_elem(&drafts, &(u32){ bpf_get_smp_processor_id() });
}

static __always_inline u32 innermost_number(struct pid *pid)
{
	struct upid *innermost = pid_at_level(pid, BPF_CORE_READ(pid, level));

	return BPF_CORE_READ(innermost, nr);
}

__noinline u32 number_for_agent(u64 address)
{
	struct pid *pid = (void *)address;
	u32 levels = BPF_CORE_READ(pid, level);

	for (u32 level = 0; level < PID_LEVELS_MAX && level <= levels; level++) {
		struct upid *each = pid_at_level(pid, level);

		if (BPF_CORE_READ(each, ns, ns.inum) == config.pid_ns)
			return BPF_CORE_READ(each, nr);
	}
	return 0;
}

static __always_inline void describe_process(struct allocation *head, struct task_struct *task)
{
	struct task_struct *leader = BPF_CORE_READ(task, group_leader);
	struct pid *pid = BPF_CORE_READ(leader, thread_pid);

	head->program =
		hash_mix(BPF_CORE_READ(leader, start_time), BPF_CORE_READ(leader, self_exec_id));
	head->mappings = BPF_CORE_READ(task, mm, exec_vm);
	head->pid = number_for_agent((u64)pid);
	head->inner_pid = innermost_number(pid);
	BPF_CORE_READ_INTO(&head->comm, leader, comm);
}

/* Reads the user registers, as they were when the task last entered the kernel. */
static __always_inline void read_registers(struct allocation *head)
{
	void *registers = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
	struct pt_regs___arm64 *arm64 = registers;
	struct pt_regs___x86 *x86 = registers;

	if (bpf_core_field_exists(x86->ip)) {
		head->ip = BPF_CORE_READ(x86, ip);
		head->sp = BPF_CORE_READ(x86, sp);
		head->fp = BPF_CORE_READ(x86, bp);
		head->lr = 0;
	} else {
		head->ip = BPF_CORE_READ(arm64, pc);
		head->sp = BPF_CORE_READ(arm64, sp);
		head->fp = BPF_CORE_READ(arm64, regs[29]);
		head->lr = BPF_CORE_READ(arm64, regs[30]);
	}
}

/* Adds the frame at @address to the draft, if it is one to show. Returns the one that called it. */
__noinline u64 add_python_frame(u64 address)
{
	struct draft *draft = this_draft();
	const struct python_layout *layout;
	u64 count;

	layout = draft ? bpf_map_lookup_elem(&pythons, &draft->head.program) : NULL;
	if (!layout)
		return 0;
	count = draft->head.python_frames;
	if (count >= ALLOCATION_PYTHON_FRAMES)
		return 0;
	if (python_read_frame(layout, address,
			      (void *)draft->data + count * sizeof(struct python_frame)))
		draft->head.python_frames++;
	return user_word(address + layout->previous_frame);
}

__noinline u64 innermost_python_frame(void)
{
	struct task_struct *task = current_task();
	struct draft *draft = this_draft();
	const struct python_layout *layout;
	u32 id;

	layout = draft ? bpf_map_lookup_elem(&pythons, &draft->head.program) : NULL;
	if (!layout)
		return 0;
	id = innermost_number(BPF_CORE_READ(task, thread_pid));
	return python_innermost(layout, python_thread(layout, id, id == draft->head.inner_pid));
}

/* Copies up to the end of a page, as the next may not be there. Returns whether to go on. */
__noinline int copy_stack_page(u64 end)
{
	struct draft *draft = this_draft();
	u64 from, offset, size;

	if (!draft)
		return false;
	from = draft->head.sp + draft->head.stack_bytes;
	offset = draft->head.python_frames * sizeof(struct python_frame) + draft->head.stack_bytes;
	size = min(COPY_BYTES - from % COPY_BYTES, end - from);
	barrier_var(offset); /* these keep the bounds, which the verifier needs */
	barrier_var(size);
	if (!size || size > COPY_BYTES || offset > sizeof(draft->data) - COPY_BYTES ||
	    bpf_probe_read_user(draft->data + offset, size, (void *)from))
		return false;
	draft->head.stack_bytes += size;
	return true;
}

static __always_inline void read_stacks(struct allocation *head, struct task_struct *task)
{
	u64 start = BPF_CORE_READ(task, mm, start_stack);
	u64 end = head->sp + ALLOCATION_STACK_BYTES;
	u64 frame;

	head->python_frames = 0;
	head->stack_bytes = 0;
	frame = innermost_python_frame();
	for (u32 i = 0; i < 2 * ALLOCATION_PYTHON_FRAMES && frame; i++)
		frame = add_python_frame(frame);
	/* Past start_stack lie the arguments and the environment, which must not be copied. */
	if (start >= head->sp && start < end)
		end = start;
	for (u32 i = 0; i <= ALLOCATION_STACK_BYTES / COPY_BYTES && copy_stack_page(end); i++)
		continue;
}
