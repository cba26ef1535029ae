/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The contract between the BPF programs and user space: settings, the memory that both map, and
 * ring-buffer records. Memory is counted in pages, and time in nanoseconds of CLOCK_MONOTONIC.
 */
#pragma once

#ifdef __bpf__
#include "types.h"
#else
#include <linux/types.h>
#endif

#define TIDE_NO_SLOT 0xffffffffU
#define TIDE_DEPTH_MAX 32   /* deeper cgroups are charged to their ancestor at this depth */
#define TIDE_SUBTREE_MAX 32 /* memory cgroups, dying ones included, that one look can walk */
#define TIDE_NAME_SIZE 256
#define TIDE_COMM_SIZE 16
#define TIDE_EXE_SIZE 32
#define TIDE_LARGEST 5

/* The cgroups in other hierarchies that have a row's path. */
enum tide_twin {
	TIDE_CPU_TWIN,
	TIDE_UNIFIED_TWIN,
	TIDE_TWINS,
};

/* Set before loading, then constant: the verifier removes the branches that it rules out. */
struct tide_config {
	__u32 cpus;	  /* possible CPUs */
	__u32 nodes;	  /* highest NUMA node, plus one */
	__u32 gate_pages; /* pages that one CPU handles between two looks at their cgroups */
	__u32 page_bytes;
	__u32 tick_ns;
	__u32 arrival_mask;	   /* the size of that table, less one */
	__s32 withheld_pid;	   /* ignore switches away from this thread, to test that path */
	__u8 v1;		   /* rows are cgroups of v1's memory hierarchy */
	__u8 has_twin[TIDE_TWINS]; /* or else a row's own cgroup has those figures */
	__u8 hugetlb_charged;  /* the memory controller counts hugetlb pages in its statistics */
	__u8 victim_is_pid;    /* mark_victim passes a pid, not a task */
	__u8 exits_at_switch;  /* a last switch may add to maps and rings, to announce an exit */
	__u8 force_pid_lookup; /* find victims by pid even so, to test that path */
};

struct tide_losses {
	__u64 cgroups;	 /* got no row: the table or its ring was full, or they are too deep */
	__u64 oom_kills; /* the ring was full */
	__u64 exits;	 /* the ring or the table of exiting processes was full */
	__u64 programs;	 /* their ring or that of endings was full */
};

/* @runtime is exact. The other two are sampled by ticks, and only give the proportion. */
struct tide_times {
	__u64 runtime;
	__u64 user;
	__u64 system;
};

/* How long tasks were ready to run and did not. See bpf/queues.bpf.c. */
struct tide_delays {
	__u64 queued;
	__u64 limited;
	__u64 contended; /* right only as a subtree's sum, since a row's own can be negative */
};

/* What only the kernel's statistics tell, as of their last flush. */
struct tide_parts {
	__u64 kernel_bytes; /* with sockets */
	__u64 slab_reclaimable_bytes;
	__u64 refaults;
	__u32 anon;
	__u32 file; /* with shmem */
	__u32 shmem;
	__u32 swap;
	__u32 hugetlb; /* TIDE_UNCOUNTED if nothing counts it */
};

#define TIDE_UNCOUNTED 0xffffffffU

/* Counters of memory.stat, as the self-check program reads them. */
struct tide_stat_check {
	__u64 inactive_file;
	__u64 anon_shmem;
	__u64 shmem;
	struct tide_parts parts;
};

/* The one variable that user space shares. */
struct tide_state {
	__u32 epoch; /* numbers the periods from 1; user space advances it */
	__u32 moves; /* of tasks between cgroups, in any hierarchy */
	__u32 pid_level;
	__u64 pid_ns;	    /* the agent's pid namespace, which is @pid_level deep */
	__u64 other_mkdirs; /* cgroups that were made in other hierarchies */
	__u64 hierarchy;    /* the cgroup_root that rows belong to */
	__u64 root_memcg;   /* zero if the agent sees only a part of that hierarchy */
	__s64 root_excess;  /* what its counter has beyond its children's; see bpf/host.bpf.c */
	struct tide_losses lost;
	__u64 execs_made_up; /* times that a second hook did the work of one that was skipped */
	__u64 endings_made_up;

	/* Results of programs that user space runs. */
	struct tide_times peeked;
	struct tide_stat_check stat_check;
};

/* How much of a struct tide_memory has been read. Zero is a real value of every field. */
enum tide_extent {
	TIDE_NO_MEMORY, /* nothing yet, or the cgroup has no memory controller */
	TIDE_LIMITS,
	TIDE_SIZES,
};

/* A memory cgroup and its descendants at one moment. */
struct tide_memory {
	__u64 limit; /* these two are its own */
	__u64 high;
	__u64 usage;
	__u64 inactive_file;
	__u32 anon_shmem;
	__u32 watermark;
	struct tide_parts parts;
	__u32 extent;
};

/* The two figures that come from the LRU lists, or a change in them. */
struct tide_lists {
	__s64 inactive_file;
	__s64 anon_shmem;
};

/* The last flush of a large subtree's statistics that a hook has noticed. */
struct tide_flush {
	__u64 lru;	       /* the pair that it left there */
	__u64 noticed;	       /* by bpf_ktime_get_ns() */
	struct tide_lists sum; /* what the subtree's was then */
};

/* A subtree's lists, kept up to date from the changes in its members. See bpf/sums.bpf.c. */
struct tide_sums {
	struct tide_lists own; /* of the row's memory cgroup alone, as last read */
	struct tide_lists subtree;
	struct tide_lists before; /* @subtree, before its first change in @epoch */
	struct tide_flush flush;
	__u32 epoch;
	__u8 started; /* false for a cgroup that was found, until its first refresh */
	__u8 large;   /* too large to walk, so @subtree stands in */
};

/* The CPU controller's figures. All zero without that controller. */
struct tide_bandwidth {
	__u64 throttled;
	__u64 quota;
	__u64 period;
	__u32 periods;
	__u32 throttled_periods;
};

/* The totals of PSI. */
struct tide_pressure {
	__u64 cpu_some, cpu_full;
	__u64 memory_some, memory_full;
	__u64 io_some, io_full;
	__u8 counted;
	__u8 has_cpu_full;
	__u8 has_io; /* says so for struct tide_io, which has no room */
};

/* Block I/O, over all devices. */
struct tide_io {
	__u64 read_bytes;
	__u64 written_bytes;
};

struct tide_twin_ref {
	__u64 css; /* kernel address of the CPU controller's, or the cgroup's own; zero if none */
	__u64 id;
};

/*
 * A peak holds its epoch above its page count. A later period's first value thus beats any earlier
 * one, and nobody has to clear a cell that another CPU may be writing.
 */
#define TIDE_PEAK(epoch, pages) ((__u64)(epoch) << 32 | (pages))
#define TIDE_PEAK_EPOCH(peak) ((__u32)((peak) >> 32))
#define TIDE_PEAK_PAGES(peak) ((__u32)(peak))

struct tide_peaks {
	__u64 working_set;
	__u64 anon_shmem;
};

#define TIDE_WINDOW_NS 100000000

/* A subtree's CPU time in the last two windows, by the parity of their numbers. */
struct tide_bursts {
	struct tide_window {
		__u32 number;
		__u32 total_us; /* over all windows of this parity, so it wraps */
		__u32 start_us; /* what that was as this one began */
	} windows[2];
	__u64 peaks[2]; /* in microseconds a window, by the epoch's parity */
};

/* As of a row's last look or refresh. */
struct tide_look {
	__u32 watermark;
	__u32 inactive_file; /* at most; TIDE_UNCOUNTED if the row was not watched */
};

/* The kernel's event counters as last seen, from which the OOM hook infers what has happened. */
struct tide_oom_marks {
	__u32 ooms;  /* at the last kill that this cgroup's limit caused */
	__u32 kills; /* at this cgroup's last victim */
	/* A count can rise with no kill, so one that has stood for seconds explains nothing. */
	__u32 ooms_seen, kills_seen;	   /* at @seen_s */
	__u32 ooms_settled, kills_settled; /* the time before */
	__u32 seen_s;
};

/* One cgroup. BPF takes a free slot for it; user space clears the row and returns the slot. */
struct tide_row {
	__u64 id;     /* also the slot's generation: ids are never reused */
	__u64 cgroup; /* kernel address; zero once removed */
	__u64 born;
	__u64 died;
	__u32 parent; /* slot */
	__u8 depth;
	__u8 populated; /* has held a task itself */
	__u8 muted;	/* set by user space: watch its memory only if it is populated */
	__u8 has_run;	/* set by user space: its subtree has, since the last refresh */
	/* The pages of removed children that the kernel is yet to put on its own lists. */
	__u32 inherited_epoch;
	__u16 ramp_tick; /* in which it last got a step of its ramp */
	struct tide_lists inherited;

	/* These three leave out descendants that have a row. */
	struct tide_times cpu __attribute__((aligned(64)));
	struct tide_delays delays;
	__u64 oom_kills;
	/*
	 * When the kernel's slower figures have surely caught up with the last change; then zero.
	 */
	__u32 due_s;
	__u32 seen_usage; /* at the last check of its running task */

	struct tide_bursts bursts;
	struct tide_peaks peaks[2]; /* by the epoch's parity */

	struct tide_sums sums;
	struct tide_look last_look;

	struct tide_memory memory;
	struct tide_bandwidth bandwidth;
	struct tide_pressure pressure;
	struct tide_io io;
	struct tide_twin_ref twins[TIDE_TWINS];
	struct tide_oom_marks marks;
	__u32 checked_usage; /* when a check of its running task last led to a reading */
} __attribute__((aligned(64)));

/* A row, as remembered by something that may outlive it. */
struct tide_ref {
	__u64 id;
	__u32 slot;
};

#define TIDE_ACCOUNTS 256
#define TIDE_GATE_BITS 4
#define TIDE_GATES (1 << TIDE_GATE_BITS)
#define TIDE_MOVES 8
#define TIDE_SLICES 256
#define TIDE_THROTTLE_BITS 7
#define TIDE_BLAMES 1024
#define TIDE_ENDED_BITS 6
#define TIDE_STEPS 2048

/* A CPU gathers this much of a cgroup's running or waiting before it writes to any row. */
#define TIDE_QUANTUM_NS (1 << 19)

/* What one CPU keeps about a cgroup that it has run lately. */
struct tide_account {
	__u64 key;		/* the id of the tasks' cgroup; zero if no task may join it */
	struct tide_ref row;	/* its id is zero if unused */
	struct tide_times owed; /* CPU time that is yet to be added to the row */
	__u32 usage;		/* of the tasks' memory cgroup, at the last check */
	__u16 checked;		/* the tick of the last check before a slice */
	__u16 ran;		/* the tick in which a slice last began */
	/* Both are under a quantum. */
	__u32 queued;	  /* waiting that is yet to be added to the row */
	__u32 unwindowed; /* CPU time that is yet to be added to a window */
};

#define TIDE_IDLE_SLOT (TIDE_NO_SLOT - 1)

/* A CPU ran the row at @slot, from the end of the slice before. */
struct tide_slice {
	__u32 end; /* on the run queue's clock, in units of 256 ns */
	__u32 slot;
};

/* What a CPU knows of one of its run queues that a limit has held back. */
struct tide_throttle {
	__u64 queue;  /* kernel address */
	__u64 total;  /* the kernel's count of that time, as last seen */
	__u64 latest; /* by how much it had grown then */
	__u64 ended;  /* and when that was, on the run queue's clock */
};

/* The row at @victim waited for so many @quanta while another had the CPU. */
struct tide_blame {
	__u32 victim;
	__u32 culprit;
	__u32 culprit_id; /* its low half, which tells whether the slot has been used again */
	__u32 culprit_parent;
	__u16 epoch;
	__u16 quanta;
};

/* The anonymous and shared memory of the row at @slot, as it grew. */
struct tide_step {
	__u32 tick;
	__u32 slot;
	__u32 pages;
};

/* On the ring of endings. It is of one process if @count is zero, and else a sum by name. */
struct tide_ending {
	struct tide_ref row;
	char comm[TIDE_COMM_SIZE];
	__u32 count;
	__u16 status; /* as from wait(2) */
	__u8 is_init; /* of a pid namespace */
	union {
		__u64 runtime; /* of a sum */
		__u64 born;
	};
	__u64 died;
};

/* A thread changed cgroups while it ran, at these counters. */
struct tide_move {
	__u64 task;
	struct tide_ref to;
	struct tide_times at;
};

/* The last runtime that a thread is known to have had in its present cgroup. */
struct tide_booking {
	__u64 task;
	__u64 runtime;
	__u64 lag; /* how much the kernel may have left unbooked since */
};

/* A memory cgroup that has changed on one CPU, and is to be read again. */
struct tide_gate {
	__u64 owner; /* of its folios; zero if unused */
	__u32 slot;
	__u32 grew; /* so the reading is also a look for peaks */
};

/* What a CPU has done since it was last flushed. */
enum tide_activity {
	TIDE_IDLE,
	TIDE_UNDISTURBED, /* it has run one task, in one cgroup */
	TIDE_SWITCHED,
	TIDE_FLUSHING,
};

/* One CPU's state. User space only reads it; only the last two fields have remote writers. */
/* NOLINTNEXTLINE(*.Padding): what a switch needs comes first, in as few cache lines as can be */
struct tide_cpu {
	__u64 task;    /* the running task; zero when idle */
	__u64 css_set; /* which it had when its slice began */
	struct tide_times since;
	__u64 windowed; /* the task's runtime when it was last added to a window */
	__u32 account;	/* of the running task */
	__u32 slices_written;
	__u32 activity;
	__u32 moves_written;
	__u32 moves_read;
	__u32 pages;	     /* inserted, activated or evicted since the gates were last read */
	__u32 pages_unnoted; /* inserted or activated since a program's growth was last noted */
	__u8 evicted;	     /* some of @pages were evicted */
	__u8 has_ended;	     /* something is in @ended */
	struct tide_account accounts[TIDE_ACCOUNTS] __attribute__((aligned(64)));
	struct tide_slice slices[TIDE_SLICES];
	struct tide_gate gates[TIDE_GATES];
	struct tide_throttle throttles[1 << TIDE_THROTTLE_BITS];
	struct tide_ending ended[1 << TIDE_ENDED_BITS];
	struct tide_blame blames[TIDE_BLAMES];
	struct tide_step steps[TIDE_STEPS];
	__u32 blames_written;
	__u32 steps_written;
	__u32 draw; /* where in the next wait to look, as a fraction */
	__u32 has_offset;
	__u64 percpu_offset; /* of the kernel's data for this CPU, if @has_offset */
	__u64 exec_noted;    /* the task whose exec one hook has seen, and the next need not */
	__u64 exit_noted;    /* likewise */
	struct tide_booking booking;
	struct tide_move moves[TIDE_MOVES];
} __attribute__((aligned(64)));

/* Rows that one run of the refresh program covers. */
#define TIDE_REFRESH_CHUNK 128

enum tide_adoption {
	TIDE_ADOPTED,
	TIDE_KNOWN,
	TIDE_GONE,
	TIDE_NO_ROOM,
	TIDE_TOO_DEEP,
};

enum tide_change_type {
	TIDE_CREATED,
	TIDE_FOUND,
	TIDE_RENAMED,
	TIDE_REMOVED, /* has no name; the row also tells, so losing one only delays the news */
};

/* On the ring of cgroup changes. A parent always comes before its children. */
struct tide_change {
	struct tide_ref row;
	__u32 type;
	char name[TIDE_NAME_SIZE]; /* the record ends where this does */
};

/* A process id in the initial namespace, and in the agent's (zero if hidden from there). */
struct tide_pid {
	__u32 global;
	__u32 local;
};

struct tide_process {
	struct tide_pid pid;
	__u64 rss;
	char comm[TIDE_COMM_SIZE];
};

#define TIDE_LARGE_BYTES (4 * 1024 * 1024)

/* On the ring of programs: a process started a program, or grew. */
struct tide_program {
	struct tide_ref row;
	struct tide_process process;
	__u64 born;
	__u64 grew; /* when; zero for a start */
	__u64 inode;
	__u32 device;
	char exe[TIDE_EXE_SIZE]; /* the file's base name */
};

struct tide_breakdown {
	struct tide_memory memory;
	__u64 file;
	/* Only the statistics tell shmem from anonymous. The second figure shows their age. */
	__u64 flushed_shmem;
	__u64 flushed_anon_shmem;
};

/* On the ring of OOM kills. */
struct tide_oom {
	__u64 time;
	__u64 tick;
	struct tide_ref row;
	struct tide_ref limit_row;
	struct tide_ref trigger_row;
	struct tide_process trigger; /* whose allocation failed */
	__u64 limit_hit;	     /* false if the host ran out */
	struct tide_process victim;
	__u64 victim_shmem;
	struct tide_breakdown memory;
	struct tide_breakdown limit_memory;
	struct tide_process largest[TIDE_LARGEST]; /* under the limit, in no order */
};

struct tide_exit_key {
	__u64 signal; /* kernel address */
	__u64 pid;
};

/* What a process's dead threads add up to. User space reports it once it is @done. */
struct tide_exit_sum {
	__u64 runtime;
	__s64 dying; /* threads between their exit and their last switch */
	__u64 rss_peak;
	__u32 status; /* as from wait(2) */
	__u8 announced;
	__u8 leader_gone; /* it has made its last switch */
	__u8 done;
};

/* On the ring of exits: a process's last thread has begun to exit. */
struct tide_exit {
	struct tide_exit_key key;
	struct tide_ref row;
	struct tide_pid pid;
	struct tide_pid parent;
	__u64 born;
	__u64 died;
	char comm[TIDE_COMM_SIZE];
};
