// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Process exits. At sched_process_exit a thread's runtime is up to a tick old and its teardown is
 * still to come, which for a short process is most of its time. So that hook only announces the
 * exit, each thread's last switch adds its time, and user space collects the sum once it is done.
 * Nothing writes to a ring under the run-queue lock, which real-time kernels would not allow.
 */
#include "rows.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct tide_exit_key);
	__type(value, struct tide_exit_sum);
} exit_sums SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} exits SEC(".maps");

static __always_inline struct tide_exit_key key_of(struct task_struct *task)
{
	return (struct tide_exit_key){
		.signal = (u64)BPF_CORE_READ(task, signal),
		.pid = BPF_CORE_READ(task, tgid),
	};
}

/* A new sum starts from the threads that ended before the agent began. */
static __always_inline struct tide_exit_sum *find_sum(struct task_struct *task,
						      const struct tide_exit_key *key)
{
	struct tide_exit_sum *sum = bpf_map_lookup_elem(&exit_sums, key);
	struct signal_struct *signal = (struct signal_struct *)key->signal;
	struct task_struct *leader;
	struct tide_exit_sum start;

	if (sum)
		return sum;
	__builtin_memset(&start, 0, sizeof(start));
	leader = BPF_CORE_READ(task, group_leader);
	if (BPF_CORE_READ(leader, exit_state))
		start.cpu = task_times(leader);
	start.cpu.runtime += BPF_CORE_READ(signal, sum_sched_runtime);
	start.cpu.user += BPF_CORE_READ(signal, utime);
	start.cpu.system += BPF_CORE_READ(signal, stime);
	bpf_map_update_elem(&exit_sums, key, &start, BPF_NOEXIST);
	return bpf_map_lookup_elem(&exit_sums, key);
}

static __always_inline bool announce(struct task_struct *task, const struct tide_exit_key *key)
{
	struct tide_exit *exit = bpf_ringbuf_reserve(&exits, sizeof(*exit), 0);

	if (!exit)
		return false;
	exit->key = *key;
	exit->row = row_ref(nearest_slot((u64)task_cgroup(task)));
	exit->pid = process_pid(task);
	exit->parent = process_pid(BPF_CORE_READ(task, real_parent));
	exit->born = BPF_CORE_READ(task, group_leader, start_time);
	exit->died = bpf_ktime_get_ns();
	BPF_CORE_READ_INTO(&exit->comm, task, group_leader, comm);
	bpf_ringbuf_submit(exit, 0);
	return true;
}

static __always_inline u32 wait_status(struct task_struct *task)
{
	if (BPF_CORE_READ(task, signal, flags) & SIGNAL_GROUP_EXIT)
		return BPF_CORE_READ(task, signal, group_exit_code);
	return BPF_CORE_READ(task, group_leader, exit_code);
}

SEC("raw_tp/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
	struct tide_exit_key key = key_of(task);
	struct tide_exit_sum *sum;
	bool last;

	if (BPF_CORE_READ(task, flags) & PF_KTHREAD)
		return 0;
	last = !BPF_CORE_READ(task, signal, live.counter);
	sum = find_sum(task, &key);
	if (!sum) {
		if (last)
			count_loss(exits);
		return 0;
	}
	__sync_fetch_and_add(&sum->dying, 1);
	/* If two threads both get past this, user space finds the sum gone the second time. */
	if (!last || sum->announced)
		return 0;
	sum->announced = true;
	sum->status = wait_status(task);
	if (!announce(task, &key)) {
		bpf_map_delete_elem(&exit_sums, &key);
		count_loss(exits);
	}
	return 0;
}

/* A thread stays on the count until after its exit hook; the leader, until it is reaped. */
static __always_inline bool all_threads_exited(struct task_struct *task)
{
	int threads = BPF_CORE_READ(task, signal, nr_threads);

	return !threads || (threads == 1 && BPF_CORE_READ(task, group_leader, exit_state));
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_last_switch, bool preempt, struct task_struct *prev)
{
	struct tide_exit_key key;
	struct tide_exit_sum *sum;
	struct tide_times times;

	if (!typed_task_is_dead(prev))
		return 0;
	key = key_of(prev);
	sum = bpf_map_lookup_elem(&exit_sums, &key);
	if (!sum)
		return 0;
	times = typed_task_times(prev);
	times_add_shared(&sum->cpu, &times);
	sum->rss_peak = BPF_CORE_READ(prev, signal, maxrss);
	__sync_fetch_and_add(&sum->dying, -1);
	if (sum->announced && all_threads_exited(prev) && *(volatile s64 *)&sum->dying <= 0)
		sum->done = true;
	return 0;
}
