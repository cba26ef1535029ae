// SPDX-License-Identifier: Apache-2.0
#include "source/bpf/cpu_flush.h"

#include "source/read_time.h"

#define TRIES 3

/* Several times what it takes to interrupt a CPU that is not held up. */
#define INTERRUPT_US 25

static enum tide_activity activity(const struct tide_cpu *cpu)
{
	return __atomic_load_n(&cpu->activity, __ATOMIC_ACQUIRE);
}

static bool has_moves(const struct tide_cpu *cpu)
{
	return __atomic_load_n(&cpu->moves_read, __ATOMIC_ACQUIRE) != cpu->moves_written;
}

static void forget_unbooked(struct table *table)
{
	for (uint32_t index = 0; index < table->probes.cpu_count; index++) {
		struct core *core = &table->cores[index];
		struct node *node = table_find(table, &core->row);

		if (node)
			node->unbooked = (struct tally){};
		*core = (struct core){ .tickless = core->tickless };
	}
}

/* Zero, one if that took an interrupt, or a negative errno. */
static int flush_cpu(struct table *table, uint32_t index, bool may_peek)
{
	const struct tide_cpu *cpu = &table->probes.cpus[index];
	struct core *core = &table->cores[index];
	struct tally slice = { .tickless = core->tickless };
	struct node *node;
	int result;

	if (activity(cpu) == TIDE_IDLE)
		return 0;
	core->peeked = may_peek && activity(cpu) == TIDE_UNDISTURBED && !has_moves(cpu) &&
		       probes_peek(&table->probes, index, &slice.cpu);
	result = core->peeked ? 0 : probes_flush_cpu(&table->probes, index);
	if (result)
		return result;

	core->row = cpu->accounts[cpu->account % TIDE_ACCOUNTS].row;
	node = table_find(table, &core->row);
	if (node)
		tally_add(&node->unbooked, &slice);
	return !core->peeked;
}

/* A CPU that has switched since a peek may have booked the same slice, or be in another. */
static bool peeks_hold(const struct table *table)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	for (uint32_t index = 0; index < table->probes.cpu_count; index++) {
		if (table->cores[index].peeked &&
		    activity(&table->probes.cpus[index]) != TIDE_UNDISTURBED)
			return false;
	}
	return true;
}

/* The number of interrupts, or a negative errno. */
static int flush_round(struct table *table, bool may_peek)
{
	int interrupts = 0;

	forget_unbooked(table);
	for (uint32_t index = 0; index < table->probes.cpu_count; index++) {
		int result = flush_cpu(table, index, may_peek);

		if (result < 0)
			return result;
		interrupts += result;
	}
	return interrupts;
}

int cpu_flush_rows(struct table *table, struct node *node)
{
	uint64_t tick_us = clock_tick_us();
	bool may_peek = true;

	for (int try = 1;; try++) {
		uint64_t start_us = clock_monotonic_us();
		int interrupts = flush_round(table, may_peek);
		struct read_time read_time = read_time_begin();
		uint64_t taken_us = read_time.time_us - start_us;

		if (interrupts < 0)
			return interrupts;
		/*
		 * A slow round means that we were preempted, or that a virtual CPU was off the host
		 * and is behind with its ticks. Either blurs the moment that the totals belong to.
		 */
		if (try < TRIES && taken_us > tick_us / 4 + (uint64_t)interrupts * INTERRUPT_US)
			continue;
		node_add_up(node);
		if (read_time_retry(&read_time) && try < TRIES)
			continue;
		table->flushed_us = read_time.time_us;
		table->flushed_wall_us = clock_wall_us();
		table->lag_us = taken_us + read_time.lag_us;
		if (peeks_hold(table))
			return 0;
		may_peek = try < TRIES;
	}
}

int cpu_flush_all(struct table *table)
{
	int result = 0;

	forget_unbooked(table);
	for (uint32_t index = 0; !result && index < table->probes.cpu_count; index++)
		result = probes_flush_cpu(&table->probes, index);
	return result;
}

static bool refers_to_the_dead(const struct table *table, const struct tide_cpu *cpu)
{
	if (activity(cpu) == TIDE_IDLE)
		return false;
	if (has_moves(cpu))
		return true;
	for (size_t i = 0; i < TIDE_ACCOUNTS; i++) {
		const struct tide_ref *row = &cpu->accounts[i].row;
		const struct node *node = row->id ? table_find(table, row) : NULL;

		if (node && node->unlisted)
			return true;
	}
	return false;
}

int cpu_flush_dead(struct table *table)
{
	int result = 0;

	forget_unbooked(table);
	for (uint32_t index = 0; !result && index < table->probes.cpu_count; index++) {
		if (refers_to_the_dead(table, &table->probes.cpus[index]))
			result = probes_flush_cpu(&table->probes, index);
	}
	return result;
}
