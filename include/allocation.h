/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The contract between bpf/allocations.bpf.c and user space. */
#pragma once

#ifdef __bpf__
#include "types.h"
#else
#include <linux/types.h>
#endif

#define ALLOCATION_STACK_BYTES 32768
#define ALLOCATION_PYTHON_FRAMES 32
#define ALLOCATION_CHUNK_WORDS 512 /* of the bitmap of sampled page frames, in one element */

/* A program's first sample in each such span wakes user space. */
#define ALLOCATION_KNOWN_NS 20000000000ULL

struct allocation_config {
	__u64 frames;	      /* the machine's page frames, rounded up to whole chunks */
	__u64 pid_ns;	      /* the inode of the agent's pid namespace */
	__u32 interval_pages; /* between two samples, on average */
	__u8 v1;	      /* rows are cgroups of v1's memory hierarchy */
};

/* Where CPython keeps things in one process: the address of _PyRuntime, and offsets in structs. */
struct python_layout {
	__u64 runtime;
	__u16 first_interpreter, first_thread;
	__u16 next_thread, thread_id, thread_frame;
	__u16 previous_frame, frame_code, frame_instruction, frame_owner;
	__u16 code_file, code_name, code_lines, code_first_line, code_instructions;
	__u16 ascii_text; /* other text comes @wider_text further on */
	__u8 wider_text;
	__u8 has_cframe; /* 3.11 and 3.12 reach the frame through one more pointer */
	__u8 cframe_frame;
};

struct python_text {
	__u16 width; /* of a character, in bytes */
	__u16 size;
	__u8 bytes[156]; /* its end, if there is more */
};

struct python_frame {
	__u32 first_line;
	__u32 instruction; /* its offset in bytes */
	struct python_text name;
	struct python_text file;
	__u8 lines[376]; /* the start of co_linetable */
};

/* On the ring. A record of a page that was freed has only these two fields. */
struct allocation_page {
	__u64 frame;
	__u64 time;
};

/* On the ring: the sampled page that was reported freed as @original lives on in @page. */
struct allocation_copy {
	struct allocation_page page;
	struct allocation_page original;
};

/* On the ring: a sampled page. The Python frames follow it, and then the top of the stack. */
struct allocation {
	struct allocation_page page;
	__u64 cgroup_id;
	__u64 program;	/* differs between the programs that have had its pid */
	__u64 mappings; /* changes when the process maps or unmaps code */
	__u64 ip, sp, fp, lr;
	__u32 pages;	 /* that it stands for */
	__u32 pid;	 /* as the agent sees it, or zero */
	__u32 inner_pid; /* as it sees itself */
	__u32 python_frames;
	__u32 stack_bytes;
	char comm[16];
};
