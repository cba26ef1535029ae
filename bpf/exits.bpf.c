// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Process exits. At sched_process_exit a thread's runtime is up to a tick old and its teardown is
 * still to come, which for a short process is most of its time. So that hook only announces the
 * exit, each thread's last switch adds its time, and user space collects the sum once it is done.
 *
 * From 7.0 a task can be preempted in that hook, and until it runs again the kernel skips the hook
 * for all others on its CPU. A switch is never skipped, so with config.exits_at_switch the last one
 * does whatever the hook left undone.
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

/* A thread's time goes to the process when it is released, which for the leader is when reaped. */
static __always_inline u64 runtime_of_ended_threads(struct task_struct *task)
{
	struct task_struct *leader = BPF_CORE_READ(task, group_leader);
	u64 released = BPF_CORE_READ(task, signal, sum_sched_runtime);
	u64 leaders = task_times(leader).runtime;
	int fate;

	barrier();
	fate = BPF_CORE_READ(leader, exit_state);
	/* It may not be in the other figure yet, or be there without its last slice. */
	if (fate == EXIT_DEAD)
		return released > leaders ? released : leaders;
	return released + (fate ? leaders : 0);
}

static __always_inline struct tide_exit_sum *add_sum(struct task_struct *task,
						     const struct tide_exit_key *key)
{
	struct tide_exit_sum start;

	__builtin_memset(&start, 0, sizeof(start));
	start.runtime = runtime_of_ended_threads(task);
	bpf_map_update_elem(&exit_sums, key, &start, BPF_NOEXIST);
	return bpf_map_lookup_elem(&exit_sums, key);
}

static __always_inline u32 wait_status(struct task_struct *task)
{
	if (BPF_CORE_READ(task, signal, flags) & SIGNAL_GROUP_EXIT)
		return BPF_CORE_READ(task, signal, group_exit_code);
	return BPF_CORE_READ(task, group_leader, exit_code);
}

/* If two threads both get here, user space finds the sum gone the second time. */
static __always_inline bool announce(struct task_struct *task, const struct tide_exit_key *key,
				     struct tide_exit_sum *sum)
{
	struct tide_exit *exit = bpf_ringbuf_reserve(&exits, sizeof(*exit), 0);

	if (!exit)
		return false;
	sum->announced = true;
	sum->status = wait_status(task);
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

static __always_inline int give_up(const struct tide_exit_key *key)
{
	bpf_map_delete_elem(&exit_sums, key);
	count_loss(exits);
	return 0;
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
	sum = bpf_map_lookup_elem(&exit_sums, &key);
	if (!sum)
		sum = add_sum(task, &key);
	if (sum)
		__sync_fetch_and_add(&sum->dying, 1);
	if (!last || (sum && (sum->announced || announce(task, &key, sum))))
		return 0;
	return config.exits_at_switch ? 0 : give_up(&key);
}

/*
 * A thread stays on the count until after its exit hook; the leader, until it is reaped. To a
 * thread that an exec has killed, the one that is left can look like its dead leader.
 */
static __always_inline bool all_threads_exited(struct task_struct *task)
{
	int threads = BPF_CORE_READ(task, signal, nr_threads);

	if (BPF_CORE_READ(task, signal, live.counter))
		return false;
	return !threads || (threads == 1 && BPF_CORE_READ(task, group_leader, exit_state));
}

/* Only the leader may start a sum this late, so that no process gets a second one. */
static __always_inline bool may_start_sum(struct task_struct *task)
{
	return config.exits_at_switch && BPF_CORE_READ(task, group_leader) == task &&
	       !(BPF_CORE_READ(task, flags) & PF_KTHREAD);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_last_switch, bool preempt, struct task_struct *prev)
{
	struct tide_exit_key key;
	struct tide_exit_sum *sum;
	struct task_struct *task;

	if (!typed_task_is_dead(prev))
		return 0;
	task = current_task();
	key = key_of(task);
	sum = bpf_map_lookup_elem(&exit_sums, &key);
	if (sum)
		__sync_fetch_and_add(&sum->runtime, prev->se.sum_exec_runtime);
	else if (may_start_sum(task))
		sum = add_sum(task, &key);
	else
		return 0;
	if (!sum)
		return give_up(&key);

	sum->rss_peak = BPF_CORE_READ(task, signal, maxrss);
	/* A thread that missed the hook was never counted. */
	if (sum->dying > 0)
		__sync_fetch_and_add(&sum->dying, -1);
	if (!all_threads_exited(task))
		return 0;
	if (config.exits_at_switch && !sum->announced && !announce(task, &key, sum))
		return give_up(&key);
	if (sum->announced && *(volatile s64 *)&sum->dying <= 0)
		sum->done = true;
	return 0;
}
