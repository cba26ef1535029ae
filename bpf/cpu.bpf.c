// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * CPU time. A slice is the growth of the task's own runtime counter, the very amount that the
 * kernel adds to cpu.stat, so interrupt and steal time are treated as the kernel treats them.
 *
 * A switch reads no clock, takes no lock and writes only to its CPU's state. The rows, which CPUs
 * share, are written when an account is evicted and when user space settles the CPU.
 */
#include "rows.h"

static __always_inline struct tide_account *account_at(struct tide_cpu *cpu, u64 index)
{
	barrier_var(index); /* keeps the mask, which the verifier needs */
	return &cpu->accounts[index % TIDE_ACCOUNTS];
}

static __always_inline void pay(const struct tide_ref *to, const struct tide_times *times)
{
	struct tide_row *row = row_at(to->slot);

	if (row && row->id == to->id)
		times_add_shared(&row->cpu, times);
}

static __always_inline void account_close(struct tide_account *account)
{
	if (account->owed.runtime)
		pay(&account->row, &account->owed);
	account->serial = 0;
	account->row.id = 0;
	account->owed = (struct tide_times){};
}

/* Where a task that enters @cgroup is charged. */
static __always_inline struct tide_ref enter(struct cgroup *cgroup)
{
	u32 slot = nearest_slot((u64)cgroup);
	struct tide_row *row = own_row(cgroup, slot);

	if (row && !row->populated)
		row->populated = true;
	return row_ref(slot);
}

/* Makes @task, whose cgroup has @serial, the one that @cpu charges from now on. */
static __always_inline void begin_slice(struct tide_cpu *cpu, struct task_struct *task, u64 serial)
{
	u32 index = hash_bits(serial, TIDE_ACCOUNT_BITS);
	struct tide_account *account = account_at(cpu, index);

	cpu->task = (u64)task;
	cpu->account = index;
	if (account->serial == serial)
		return;
	account_close(account);
	account->serial = serial;
	account->row = enter(task_cgroup(task));
}

/* Ends the slice in progress at the counters @now, adds it to @sum, and starts another. */
static __always_inline void cut_slice(struct tide_cpu *cpu, const struct tide_times *now,
				      struct tide_times *sum)
{
	sum->runtime += now->runtime - cpu->since.runtime;
	sum->user += now->user - cpu->since.user;
	sum->system += now->system - cpu->since.system;
	cpu->since = *now;
}

/*
 * Splits the slice in progress, which ends at @runtime, at each logged move, and leaves the last
 * destination in the running task's account. Only this CPU books its time, so whatever races with
 * the log, no time is counted twice or lost.
 */
__noinline int apply_moves(u64 runtime)
{
	struct tide_cpu *cpu = cpu_at(bpf_get_smp_processor_id());
	struct tide_account *account;
	u32 written;

	if (!cpu)
		return 0;
	account = account_at(cpu, cpu->account);
	written = cpu->moves_written;
	for (u32 back = TIDE_MOVES; back > 0; back--) {
		struct tide_move move;
		u64 index = written - back;

		if (back > written - cpu->moves_read)
			continue;
		barrier_var(index);
		move = cpu->moves[index % TIDE_MOVES];
		if (move.task != cpu->task || move.at.runtime < cpu->since.runtime ||
		    move.at.runtime > runtime)
			continue;
		cut_slice(cpu, &move.at, &account->owed);
		account_close(account);
		account->row = move.to;
	}
	cpu->moves_read = written;
	return 0;
}

static __always_inline void end_slice(struct tide_cpu *cpu, const struct tide_times *now)
{
	if (cpu->moves_written != cpu->moves_read)
		apply_moves(now->runtime);
	cut_slice(cpu, now, &account_at(cpu, cpu->account)->owed);
}

/* Serial numbers are unique for the whole boot, and one load nearer than the id. */
static __always_inline u64 typed_task_serial(struct task_struct *task)
{
	struct css_set *set = task->cgroups;
	struct cgroup_subsys_state **subsys = field_address(set, subsys);

	return config.v1 ? subsys[MEMORY_SUBSYS]->serial_nr : set->dfl_cgrp->self.serial_nr;
}

static __always_inline u64 task_serial(struct task_struct *task)
{
	struct cgroup_subsys_state *css =
		config.v1 ? (void *)task_memcg(task) : (void *)task_cgroup(task);

	return BPF_CORE_READ(css, serial_nr);
}

/*
 * Some kernels run no program for a switch away from certain tasks. The task that follows is then
 * on the CPU without our knowing, so its slice begins where the scheduler says that it did.
 */
__noinline int begin_unseen_slice(void)
{
	struct tide_cpu *cpu = cpu_at(bpf_get_smp_processor_id());
	struct task_struct *task = current_task();

	if (!cpu)
		return 0;
	cpu->since = task_times(task);
	cpu->since.runtime = task_runtime_when_picked(task, cpu->since.runtime);
	begin_slice(cpu, task, task_serial(task));
	return 0;
}

static __always_inline bool missed_switch_to(const struct tide_cpu *cpu, struct task_struct *task)
{
	return cpu->task && cpu->task != (u64)task;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	struct tide_cpu *cpu = cpu_at(bpf_get_smp_processor_id());

	if (!cpu || (config.withheld_pid && prev->pid == config.withheld_pid))
		return 0;
	cpu->activity = TIDE_SWITCHED;
	if (missed_switch_to(cpu, prev)) {
		if (prev->pid)
			begin_unseen_slice();
		else
			cpu->task = 0;
	}
	if (cpu->task) {
		struct tide_times now = typed_task_times(prev);

		end_slice(cpu, &now);
	}
	if (!next->pid) {
		cpu->task = 0;
		return 0;
	}
	cpu->since = typed_task_times(next);
	begin_slice(cpu, next, typed_task_serial(next));
	return 0;
}

/* An exit moves the scheduler's mark, so an unseen slice has to be noticed before that. */
SEC("raw_tp/sched_process_exit")
int BPF_PROG(on_early_exit)
{
	struct tide_cpu *cpu = cpu_at(bpf_get_smp_processor_id());

	if (!cpu || !missed_switch_to(cpu, current_task()))
		return 0;
	cpu->activity = TIDE_SWITCHED;
	return begin_unseen_slice();
}

__noinline int close_account(u32 cpu_index, u32 index)
{
	struct tide_cpu *cpu = cpu_at(cpu_index);
	struct tide_account *account;

	if (!cpu)
		return 0;
	account = account_at(cpu, index);
	if (account->serial || account->row.id || account->owed.runtime)
		account_close(account);
	return 0;
}

/*
 * Run by user space on CPU @index, where no switch can interleave with it. Books the running
 * task's slice so far, and leaves the CPU holding no reference to any other row. An offline CPU
 * is settled from elsewhere.
 */
SEC("raw_tp")
int BPF_PROG(settle, u64 index)
{
	struct task_struct *task = current_task();
	bool running = index == bpf_get_smp_processor_id() && BPF_CORE_READ(task, pid);
	struct tide_cpu *cpu = cpu_at(index);
	struct tide_times now;

	if (!cpu)
		return 0;
	cpu->activity = TIDE_SETTLING;
	barrier();
	now = task_times(task);
	if (running && missed_switch_to(cpu, task))
		begin_unseen_slice();
	if (running && cpu->task == (u64)task)
		end_slice(cpu, &now);
	for (u32 i = 0; i < TIDE_ACCOUNTS; i++)
		close_account(index, i);

	if (running) {
		cpu->since = now;
		begin_slice(cpu, task, task_serial(task));
	} else {
		cpu->task = 0;
		cpu->moves_read = cpu->moves_written;
	}
	barrier();
	cpu->activity = running ? TIDE_UNDISTURBED : TIDE_IDLE;
	return 0;
}

/*
 * Run by user space from elsewhere, to spare an undisturbed CPU the interrupt. Leaves the length of
 * its slice in state.peeked, and books nothing. Returns whether that slice is still in progress.
 */
SEC("raw_tp")
int BPF_PROG(peek, u64 index)
{
	struct tide_cpu *cpu = cpu_at(index);
	struct task_struct *task;

	if (!cpu)
		return false;
	task = (struct task_struct *)cpu->task;
	state.peeked = task_times(task);
	state.peeked.runtime -= cpu->since.runtime;
	state.peeked.user -= cpu->since.user;
	state.peeked.system -= cpu->since.system;
	/* A switch away from it may have been withheld. */
	return task_is_on_cpu(task);
}

/* Logs a move on CPU @index if that runs @moved, or with @whole_process any of its threads. */
__noinline int log_move(u32 index, u64 moved, int whole_process, u32 slot)
{
	struct tide_cpu *cpu = cpu_at(index);
	struct task_struct *running;
	struct tide_move *move;

	if (!cpu)
		return 0;
	running = (struct task_struct *)cpu->task;
	if ((whole_process ? (u64)BPF_CORE_READ(running, group_leader) : (u64)running) != moved)
		return 0;
	/* cgroup_mutex makes this the log's only writer. */
	move = &cpu->moves[cpu->moves_written % TIDE_MOVES];
	move->task = (u64)running;
	move->to = row_ref(slot);
	move->at = task_times(running);
	__sync_fetch_and_add(&cpu->moves_written, 1);
	return 0;
}

/* A move need not cause a switch, so a spinning thread would carry a whole period across. */
SEC("raw_tp/cgroup_attach_task")
int BPF_PROG(on_attach, struct cgroup *to, const char *path, struct task_struct *task,
	     bool whole_process)
{
	u32 slot;

	if (!is_our_hierarchy(to))
		return 0;
	slot = enter(to).slot;
	for (u32 index = 0; index < config.cpus; index++)
		log_move(index, (u64)task, whole_process, slot);
	return 0;
}

/* Whether @timer interrupted a program that is changing @cpu, or could be interrupted by one. */
static __always_inline bool may_collide(const struct tide_cpu *cpu, struct hrtimer *timer)
{
	return cpu->activity == TIDE_SETTLING ||
	       BPF_CORE_READ(current_task(), flags) & PF_EXITING || BPF_CORE_READ(timer, is_soft);
}

/*
 * Each tick checks, just before it books its time, for what no other hook tells in time:
 *
 * An unseen slice, since a change of the task's cgroup, priority or affinity moves the scheduler's
 * mark, and a real-time task has none.
 *
 * A move. The kernel charges the new cgroup from its first step, but reports it after the last,
 * and the mover can be held up in between.
 */
SEC("raw_tp/hrtimer_expire_entry")
int BPF_PROG(on_timer, struct hrtimer *timer)
{
	struct tide_cpu *cpu = cpu_at(bpf_get_smp_processor_id());
	struct task_struct *task = current_task();
	struct tide_times now;
	u64 serial;

	if (!cpu || !cpu->task)
		return 0;
	if (missed_switch_to(cpu, task)) {
		if (!BPF_CORE_READ(task, pid) || may_collide(cpu, timer))
			return 0;
		cpu->activity = TIDE_SWITCHED;
		return begin_unseen_slice();
	}
	serial = task_serial(task);
	if (serial == account_at(cpu, cpu->account)->serial || may_collide(cpu, timer))
		return 0;
	cpu->activity = TIDE_SWITCHED;
	now = task_times(task);
	end_slice(cpu, &now);
	begin_slice(cpu, task, serial);
	return 0;
}
