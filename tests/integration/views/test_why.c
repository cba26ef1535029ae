// SPDX-License-Identifier: Apache-2.0
/* `cgtide why` on constructed logs. `make test-night` has it explain real programs. */
#include "integration/harness/logs.h"
#include "integration/harness/runs.h"

#define LIMIT ",'memory_limit_bytes':536870912"
#define KILL                                                                                       \
	LIMIT ",'pid':4121,'comm':'gunicorn','rss_bytes':536000000,'constraint':'cgroup',"         \
	      "'shape':'spike','rise_us':400000,'rise_from_bytes':220200960,"                      \
	      "'ramp':[[9000000,220200960],[400000,220200960],[0,536000000]],"                     \
	      "'largest_processes':[{'pid':4121,'comm':'gunicorn','growth_bytes':312475648}],"     \
	      "'stacks':[{'bytes':300000000,'growth_bytes':293727109,'comm':'gunicorn','frames':[" \
	      "{'object':'libc.so.6','offset':9},"                                                 \
	      "{'function':'render_invoice','file':'/app/billing/pdf.py','line':88}]}]"

static json_t *finding_at(const char *log, size_t index, size_t count)
{
	json_t *findings = at(WHY("--replay", log), "findings");

	assert_int_equal(json_array_size(findings), count);
	return json_array_get(findings, index);
}

static const char *three_kills(void)
{
	const char *row = log_container("checkout-1", "checkout");

	begin_log();
	log_event("usage", 0, row, log_use(100, 200, 200, LIMIT ",'image':'shop:1'"));
	log_event("usage", 0, log_container("calm-1", "calm"), log_use(100, 20, 20, LIMIT));
	row = log_container("checkout-2", "checkout");
	log_event("usage", 3000, row, log_use(100, 210, 210, LIMIT ",'image':'shop:2'"));
	for (int i = 0; i < 3; i++)
		log_event("oom_kill", 3600 + i * 600, row, log_use(100, 512, 512, KILL));
	log_event("cgroup_exit", 4801, row, log_use(100, 0, 512, ",'signal':9,'oom_kills':3"));
	return end_log();
}

static void a_kill_is_told_in_a_few_lines(void **state)
{
	const char *log = three_kills();

	assert_string_equal(
		agent_stdout(cgtide_run(ARGS("why", "--replay", log))),
		"01:20:00Z  dev/checkout/app was OOM-killed at its limit of 512 MiB (3 times since 01:00)\n"
		"  It rose from 210 MiB in 0.4 s. gunicorn (pid 4121) took 298 MiB of that, 94% in render_invoice\n"
		"  (billing/pdf.py:88). At 00:50, before this began, its image changed from shop:1 to shop:2.\n"
		"  This is a spike, not a leak. Raise the limit to at least 768 MiB, or bound that call.\n\n"
		"Looked at 3 rows from 2026-01-01T00:00:00Z to 2026-01-01T01:20:01Z.\n");
	assert_int_equal(
		number(at(named(at(REPORT(log), "sizing"), "dev/checkout/app"), "suggested"),
		       "memory_limit_bytes"),
		768 * MIB);
	assert_string_equal(string(json_array_get(at(REPORT(log), "findings"), 0), "summary"),
			    string(finding_at(log, 0, 1), "summary"));
	assert_int_equal(number(finding_at(log, 0, 1), "pid"), 4121);
}

/* The kernel reclaims just before a kill, which is much of a brief job's life. */
static void a_job_that_is_killed_before_its_first_sample_was_not_slowed(void **state)
{
	static const char *const signs[] = { "'memory_wait_us':0", "'memory_wait_us':900000",
					     "'memory_refault_bytes':9000000" };

	for (size_t i = 0; i < COUNT_OF(signs); i++) {
		const char *row = log_container("job-1", "job");
		const char *log;

		begin_log();
		log_event("oom_kill", 9, row, log_use(100, 512, 512, KILL));
		log_event("cgroup_exit", 10, row,
			  log_use(100, 0, 512, text(LIMIT ",'oom_kills':1,%s", signs[i])));
		log = end_log();
		assert_contains(string(finding_at(log, 0, 1), "fix"), "at least 768 MiB");
		assert_contains(
			string(at(named(at(REPORT(log), "sizing"), "dev/job/app"), "reasons"),
			       "memory_limit_bytes"),
			"it was killed at 512 MiB");
	}
}

static void a_name_chooses_and_a_wrong_one_is_refused(void **state)
{
	static const char *const names[] = { "checkout", "checkout-*", "dev/checkout",
					     "/pods/checkout-2/*", "gunicorn" };
	const char *log = three_kills();
	struct agent *wrong = cgtide_run(ARGS("why", "--replay", log, "chekout"));

	for (size_t i = 0; i < COUNT_OF(names); i++)
		assert_int_equal(json_array_size(at(WHY("--replay", log, names[i]), "findings")),
				 1);
	assert_contains(
		agent_stdout(cgtide_run(ARGS("why", "--replay", log, "calm"))),
		"No OOM kill, leak, stall, failed exit or near miss.\nLooked at 1 row from");
	assert_int_equal(child_wait(wrong->child), 2);
	assert_contains(agent_stderr(wrong), "is called \"chekout\"");
	assert_int_equal(
		number(json_array_get(
			       at(WHY("--replay", log, "--at", "2026-01-01 00:50"), "findings"), 0),
		       "count"),
		1);
}

static void a_kill_from_user_space_a_crash_and_a_stop_are_told_apart(void **state)
{
	static const char *const ends[] = { "'signal':9",  "'exit_status':143",
					    "'signal':15", "'exit_status':0",
					    "'signal':11", "'exit_status':1,'runtime':'java'" };
	const char *log;

	begin_log();
	for (size_t i = 0; i < COUNT_OF(ends); i++)
		log_event("cgroup_exit", 9, log_container(text("p%zu", i), text("w%zu", i)),
			  log_use(1, 0, 100, text(LIMIT ",'oom_kills':0,%s", ends[i])));
	log = end_log();
	assert_contains(string(finding_at(log, 0, 3), "summary"),
			"killed from user space, by SIGKILL. It was no OOM kill");
	assert_contains(string(finding_at(log, 1, 3), "summary"), "dev/w4/app died of SIGSEGV");
	assert_contains(string(finding_at(log, 2, 3), "summary"),
			"its limit of 512 MiB was not reached");
	assert_contains(string(finding_at(log, 2, 3), "fix"), "If the heap ran out, raise -Xmx");
}

static void a_near_miss_is_not_cache_and_not_repeated_for_its_pod(void **state)
{
	const char *spike = log_use(
		1, 100, 500,
		LIMIT ",'memory_anon_shmem_bytes':1,'memory_anon_shmem_peak_bytes':524288000");

	begin_log();
	log_event("usage", 5, log_pod("a", "go"), spike);
	log_event("usage", 5, log_container("a", "a"), spike);
	log_event("usage", 5, log_container("b", "b"),
		  log_use(1, 510, 510,
			  LIMIT ",'memory_anon_shmem_bytes':1,'memory_anon_shmem_peak_bytes':1"));
	assert_contains(string(finding_at(end_log(), 0, 1), "summary"),
			"dev/a/app came near its limit of 512 MiB");
}

static void a_stall_from_before_the_span_and_a_gap_are_noticed(void **state)
{
	const char *log;

	begin_log();
	for (int i = 0; i < 20; i++)
		log_event("sample", i * 5 + (i < 10 ? 0 : 3600), log_container("a", "a"),
			  log_use(200, 9, 9,
				  text(",'cpu_limit_cores':0.4,'cpu_limited_us':%d", i * 1000000)));
	log = end_log();
	assert_contains(string(finding_at(log, 0, 1), "summary"),
			"lost 50% of its time to a CPU limit of 0.4 cores");
	assert_contains(string(finding_at(log, 0, 1), "fix"),
			"Raise the CPU limit to at least 1 core");
	assert_contains(dump(WHY("--replay", log), "notes"),
			"Nothing was recorded for 60 min from 2026-01-01T00:00:45Z on.");
}

#define STALL ",'state':'started','cause':'cpu_limit','share':0.5"

/* The agent is killed ten minutes into a stall, and the next runs for an hour. */
static const char *stall_and_restart(const char *pod_after, int next_stall_second)
{
	const char *before = log_container("a", "web"), *after = log_container(pod_after, "web");

	begin_log();
	log_event("stall", 0, before, log_use(200, 9, 9, STALL));
	log_event("usage", 600, before, log_use(200, 9, 9, ""));
	log_restart();
	log_event("usage", 605, after, log_use(200, 9, 9, ""));
	if (next_stall_second)
		log_event("stall", next_stall_second, after, log_use(200, 9, 9, STALL));
	log_event("usage", 4200, after, log_use(200, 9, 9, ""));
	return end_log();
}

static void assert_stall(const char *log, const char *lasted, int count)
{
	json_t *finding = finding_at(log, 0, 1);

	assert_contains(text("%s.", string(finding, "headline")), lasted);
	assert_int_equal(number(finding, "count"), count);
}

static void a_stall_lasts_only_while_an_agent_saw_it(void **state)
{
	assert_stall(stall_and_restart("a", 0), "for 10 min.", 1);
	assert_stall(stall_and_restart("b", 0), "for 10 min.", 1);
	assert_stall(stall_and_restart("a", 615), "for 70 min so far.", 1);
	assert_stall(stall_and_restart("a", 3900), "for 15 min so far (2 times", 2);
	assert_stall(stall_and_restart("b", 3900), "for 15 min so far (2 times", 2);
}

static void a_stall_goes_on_while_any_replica_has_it(void **state)
{
	const char *one = log_container("a", "web"), *other = log_container("b", "web");

	begin_log();
	log_event("stall", 0, one, log_use(200, 9, 9, STALL));
	log_event("stall", 60, other, log_use(200, 9, 9, STALL));
	log_event(
		"stall", 120, other,
		log_use(200, 9, 9,
			",'state':'ended','cause':'cpu_limit','share':0.5,'duration_us':60000000"));
	log_event("usage", 1200, one, log_use(200, 9, 9, ""));
	assert_stall(end_log(), "for 21 min so far (2 times", 2);
}

/* The log begins in a stall, shows ten minutes of it, and goes on for half an hour. */
static const char *samples_of_a_stall(int millicores_after, int event_second, const char *event)
{
	const char *row = log_container("a", "web");

	begin_log();
	for (int second = 0; second <= 2400; second += 5) {
		log_event("sample", second, row,
			  log_use(second <= 600 ? 200 : millicores_after, 9, 9,
				  text(",'cpu_limited_us':%d", MIN(second, 600) * 200000)));
		if (event && second == event_second)
			log_event("stall", second, row, log_use(200, 9, 9, event));
	}
	return end_log();
}

static void a_stall_that_only_samples_show_ends_with_them(void **state)
{
	const char *end =
		",'state':'ended','cause':'cpu_limit','share':0.5,'duration_us':900000000";

	assert_stall(samples_of_a_stall(200, 0, NULL), "for 10 min.", 1);
	assert_stall(samples_of_a_stall(0, 0, NULL), "for 10 min.", 1);
	assert_stall(samples_of_a_stall(200, 610, end), "for 15 min.", 1);
	assert_stall(samples_of_a_stall(200, 615, end), "for 15 min.", 1);
	assert_stall(samples_of_a_stall(200, 2100, STALL), "for 15 min so far (2 times", 2);
}

static void an_rss_above_the_limit_is_explained(void **state)
{
	begin_log();
	log_event("oom_kill", 1, log_container("a", "a"),
		  log_use(1, 512, 512, LIMIT ",'comm':'x','rss_bytes':629145600"));
	assert_contains(string(finding_at(end_log(), 0, 1), "summary"),
			"Its RSS of 600 MiB is above the limit because");
}

static void without_a_history_it_says_how_to_get_one(void **state)
{
	struct agent *why = cgtide_run(ARGS("why", "--state-dir", disk_path("none")));

	assert_int_equal(child_wait(why->child), 2);
	assert_contains(agent_stderr(why), "`cgtide watch --state-dir DIR` keeps one");
}

static void the_page_has_the_ramp_and_the_flames_and_keeps_names_as_text(void **state)
{
	const char *page = disk_path("page.html");

	begin_log();
	log_event("oom_kill", 1, log_container("a", "<img src=x>"), log_use(1, 512, 512, KILL));
	WHY("--replay", end_log(), "--html", page);
	assert_contains(dom_of(page), "dev/&lt;img src=x&gt;/app was OOM-killed");
	assert_contains(slurp(disk_path("chromium.log")), ">render_invoice (pdf.py:88)</span>");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_kill_is_told_in_a_few_lines),
		TEST(a_job_that_is_killed_before_its_first_sample_was_not_slowed),
		TEST(a_name_chooses_and_a_wrong_one_is_refused),
		TEST(a_kill_from_user_space_a_crash_and_a_stop_are_told_apart),
		TEST(a_near_miss_is_not_cache_and_not_repeated_for_its_pod),
		TEST(a_stall_from_before_the_span_and_a_gap_are_noticed),
		TEST(a_stall_lasts_only_while_an_agent_saw_it),
		TEST(a_stall_goes_on_while_any_replica_has_it),
		TEST(a_stall_that_only_samples_show_ends_with_them),
		TEST(an_rss_above_the_limit_is_explained),
		TEST(without_a_history_it_says_how_to_get_one),
		TEST(the_page_has_the_ramp_and_the_flames_and_keeps_names_as_text),
	};

	return harness_main(tests);
}
