// SPDX-License-Identifier: Apache-2.0
/* `cgtide run` on real Ruby, Python and Node, against Debian's derailed. */
#include <math.h>
#include <sys/stat.h>

#include "integration/harness/net.h"
#include "integration/harness/runs.h"

#define BASE_GEMS "gem 'net-smtp', require: false\n"
#define RAILS_GEMS                           \
	"gem 'railties', require: 'rails'\n" \
	"gem 'actionpack', require: 'action_controller/railtie'\n"
#define BUNDLED(code) "bundle", "exec", "ruby", "-e", code
#define PYTHON "/usr/bin/python3"
#define DERAILED_RUNS 4

/* As on a shared CI runner: no root, no BPF and no writable cgroupfs. */
static const struct run_setup *in_app(void)
{
	static const char *const environment[] = { "PATH=/usr/bin:/bin",
						   "NODE_PATH=/usr/share/nodejs", NULL };
	struct run_setup *setup = scratch(sizeof(*setup));

	*setup = (struct run_setup){ NULL, disk_path("app"), environment, true };
	app_file("app/.keep", "");
	return setup;
}

static const char *output_of(const char *const *arguments)
{
	struct run *run = run_finish(run_start(in_app(), arguments));

	require(run->status == 0);
	return agent_stdout(run->agent);
}

static void use_gems(const char *gemfile)
{
	app_file("app/Gemfile", gemfile);
	output_of(ARGS("bundle", "install", "--local"));
}

static void use_gems_and_derailed(const char *gemfile)
{
	if (access("/usr/bin/derailed", X_OK))
		harness_skip("derailed is not installed; Debian 12 has it, and 13 does not");
	use_gems(text("gem 'derailed_benchmarks', require: false\n%s", gemfile));
}

static double number_after(const char *haystack, const char *label)
{
	assert_contains(haystack, label);
	return strtod(strstr(haystack, label) + strlen(label), NULL);
}

/* derailed's figures move by a hundredth from run to run, so the mean of some is taken. */
static const char **derailed_sizes(void)
{
	const char **outputs = scratch(DERAILED_RUNS * sizeof(*outputs));

	for (int i = 0; i < DERAILED_RUNS; i++)
		outputs[i] = output_of(ARGS("bundle", "exec", "derailed", "bundle:mem"));
	return outputs;
}

static void assert_costs_as_said(int64_t bytes, const char **outputs, const char *label)
{
	int64_t theirs = 0;

	for (int i = 0; i < DERAILED_RUNS; i++)
		theirs += llround(number_after(outputs[i], label) * MIB / DERAILED_RUNS);
	assert_near(bytes, theirs, MAX(theirs / 10, MIB / 2));
}

static void assert_objects_like_derailed(const json_t *objects)
{
	const char *derailed = output_of(ARGS("bundle", "exec", "derailed", "bundle:objects"));
	static const char *const parts[] = { "allocated", "retained" };

	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		const char *label = text("Total %s: ", parts[i]);
		int64_t bytes = llround(number_after(derailed, label));
		int64_t count = llround(number_after(strstr(derailed, label), "("));

		assert_near(number(objects, text("%s_bytes", parts[i])), bytes, bytes / 10);
		assert_near(number(objects, text("%s_objects", parts[i])), count, count / 10);
	}
	assert_contains(
		agent_stdout(cgtide_run(ARGS("compare", "/no/base", app_file("old", derailed)))),
		"gem_memory_allocation");
}

static void mail_and_nokogiri_cost_what_derailed_says(void **state)
{
	const char **derailed;
	json_t *report;
	json_t *deps;

	use_gems_and_derailed(BASE_GEMS "gem 'mail'\ngem 'nokogiri'\n");
	derailed = derailed_sizes();
	report = run_report(in_app(), ARGS("--deps", "--objects", BUNDLED("Bundler.require")));
	deps = at(report, "deps.ruby");
	assert_costs_as_said(number(deps, "total_bytes"), derailed, "TOP: ");
	assert_costs_as_said(number(named(at(deps, "tree"), "mail"), "bytes"), derailed,
			     "  mail: ");
	assert_costs_as_said(number(named(at(deps, "packages"), "nokogiri"), "bytes"), derailed,
			     "\n  nokogiri: ");
	assert_contains(string(named(at(deps, "packages"), "mail"), "version"), ".");
	assert_objects_like_derailed(at(report, "objects.ruby"));
	assert_contains(dump(report, "notes"), "--objects took a run of its own");
	named(at(report, "objects.ruby.classes"), "String");
}

static void rails_costs_what_derailed_says(void **state)
{
	const char **derailed;
	json_t *deps;

	use_gems_and_derailed(BASE_GEMS RAILS_GEMS);
	derailed = derailed_sizes();
	deps = at(run_report(in_app(),
			     ARGS("--deps", BUNDLED("require 'rails/all'; Bundler.require"))),
		  "deps.ruby");
	assert_costs_as_said(number(deps, "total_bytes"), derailed, "TOP: ");
	assert_costs_as_said(number(named(at(deps, "tree"), "rails/all"), "bytes"), derailed,
			     "  rails/all: ");

	/* derailed loads Rails before it counts, as a -r does before the shim. */
	use_gems_and_derailed(BASE_GEMS RAILS_GEMS "gem 'mail'\n");
	assert_objects_like_derailed(at(
		run_report(in_app(), ARGS("--objects", "bundle", "exec", "ruby", "-rbundler/setup",
					  "-rrails/all", "-e", "Bundler.require")),
		"objects.ruby"));
}

/* derailed's figure for this moves between 1.2 and 4.1 MiB with the size of the first heap. */
static void mail_after_rails_costs_the_same_wherever_the_collector_runs(void **state)
{
	int64_t first = 0;

	use_gems(BASE_GEMS RAILS_GEMS "gem 'mail'\n");
	for (int slots = 10000; slots < 700000; slots *= 4) {
		json_t *report = run_report(
			in_app(), ARGS("--deps", "env", text("RUBY_GC_HEAP_INIT_SLOTS=%d", slots),
				       BUNDLED("require 'rails/all'; Bundler.require")));
		int64_t bytes = number(named(at(report, "deps.ruby.tree"), "mail"), "bytes");

		first = first ? first : bytes;
		assert_between(bytes, MIB, 3 * MIB);
		assert_near(bytes, first, MIB / 2);
	}
}

static void a_rails_boot_gives_all_four_families(void **state)
{
	const char *metrics;

	use_gems(BASE_GEMS RAILS_GEMS);
	app_file("app/config/application.rb",
		 "require 'bundler/setup'\nBundler.require\nclass Shop < Rails::Application\n"
		 "config.eager_load = false\nconfig.secret_key_base = 'x'\nend\n");
	app_file("app/boot.rb", "require_relative 'config/application'\nShop.initialize!\n");
	metrics = output_of(ARGS("--deps", "--objects", "--metrics", "-", "ruby", "boot.rb"));
	assert_contains(metrics, "# cgtide method proc+deps\n");
	assert_between(number_after(metrics, "\ngem_total_size "), 15, 100);
	assert_between(number_after(metrics, "\ngem_total_memory_allocation "), 5, 100);
	assert_contains(metrics, "\ngem_code_size{name=\"railties\",version=\"");
	assert_contains(metrics, "\ngem_memory_allocation{name=\"activesupport\",version=\"");
}

static void a_launcher_is_no_dependency(void **state)
{
	const char *script = app_file("app/bin/boot",
				      "#!/usr/bin/env ruby\nrequire 'zeitwerk'\nBundler.require\n"
				      "KEPT = 'a' * (50 << 20)\n");
	json_t *deps;

	require(!chmod(script, 0755));
	use_gems(BASE_GEMS "gem 'zeitwerk', require: false\ngem 'mail'\n");
	deps = at(run_report(in_app(), ARGS("--deps", "bundle", "exec", script)), "deps.ruby");
	assert_between(number(deps, "total_bytes"), 8 * MIB, 30 * MIB);
	assert_between(number(named(at(deps, "tree"), "mail"), "bytes"), 8 * MIB, 14 * MIB);
	assert_between(number(named(at(deps, "packages"), "mail"), "bytes"), 8 * MIB, 14 * MIB);
}

static void the_shims_do_not_change_the_application(void **state)
{
	app_file("app/asks.rb", "puts caller.grep_v(/<internal:/).first\n");
	assert_contains(output_of(ARGS("--deps", "ruby", "-I.", "-e", "require 'asks'")), "-e:1:");
	output_of(ARGS(
		"--deps", PYTHON, "-c",
		"from unittest.mock import *\nwith patch('builtins.open', mock_open()): import csv"));
	app_file("app/own.mjs", "var Symbol = 1, globalThis = 2;\nexport default Symbol;\n");
	app_file("app/main.mjs", "import './own.mjs';\n");
	output_of(ARGS("--deps", "node", "main.mjs"));
}

static const char *metrics_with(const char *name, const char *gems)
{
	use_gems(gems);
	return app_file(name,
			output_of(ARGS("--deps", "--metrics", "-", BUNDLED("Bundler.require"))));
}

/* The changes in anything but time, which no test may depend on. */
static const char *changes_between(const char *base, const char *head)
{
	json_t *comparison = keep(json_loads(
		agent_stdout(cgtide_run(ARGS("compare", "--format", "json", base, head))), 0,
		NULL));
	const char *list = "";
	json_t *change;

	for_each_event(change, at(comparison, "changes")) {
		if (!strstr(string(change, "family"), "_seconds"))
			list = text("%s%s %s;", list, string(change, "status"),
				    string(change, has(change, "name") ? "name" : "family"));
	}
	return list;
}

static void one_more_gem_is_one_more_row(void **state)
{
	const char *base = metrics_with("base", BASE_GEMS "gem 'mail'\n");
	const char *same = metrics_with("same", BASE_GEMS "gem 'mail'\n");
	const char *head = metrics_with("head", BASE_GEMS "gem 'mail'\ngem 'nokogiri'\n");
	const char *changes = changes_between(base, head);

	assert_string_equal(changes_between(base, same), "");
	assert_contains(changes, "new nokogiri;");
	assert_contains(changes, "changed gem_total_size;");
	assert_int_equal(
		strlen(changes),
		strlen("new nokogiri;changed gem_total_size;changed run_memory_peak_mib;"));
}

/*
 * Each application: a loads b (5 MiB), then takes 20; bad takes 3 and fails; c wants b and takes 7.
 */
static void assert_tree(const json_t *tree, const char *prefix, const char *suffix)
{
#define LOAD(parent, name) named(parent, text("%s%s%s", prefix, name, suffix))
	const json_t *a = LOAD(tree, "a");
	const json_t *b = LOAD(at(a, "children"), "b");

	assert_near(number(b, "bytes"), 5 * MIB, MIB);
	assert_near(number(a, "bytes") - number(b, "bytes"), 20 * MIB, MIB);
	assert_near(number(LOAD(tree, "bad"), "bytes"), 3 * MIB, MIB);
	assert_near(number(LOAD(tree, "c"), "bytes"), 7 * MIB, MIB);
	assert_string_equal(dump(b, "also_required_by"), text("[\"%sc%s\"]", prefix, suffix));
#undef LOAD
}

static void ruby_charges_the_right_file(void **state)
{
	app_file("app/a.rb", "require_relative 'b'\nA = 'a' * (20 << 20)\n");
	app_file("app/b.rb", "B = 'b' * (5 << 20)\n");
	app_file("app/bad.rb", "BAD = 'b' * (3 << 20)\nraise 'no'\n");
	app_file("app/c.rb", "require_relative 'b'\nC = 'c' * (7 << 20)\n");
	assert_tree(
		at(run_report(
			   in_app(),
			   ARGS("--deps", "ruby", "-w", "-I.", "-e",
				"require 'a'; begin; require 'bad'; rescue; end; autoload :C, 'c'; C")),
		   "deps.ruby.tree"),
		"", "");
}

static void python_charges_the_right_module(void **state)
{
	app_file("app/a.py", "import b\nA = b'a' * (20 << 20)\n");
	app_file("app/b.py", "B = b'b' * (5 << 20)\n");
	app_file("app/bad.py", "import sys\nsys.bad = b'b' * (3 << 20)\nraise KeyError\n");
	app_file("app/c.py", "import b\nC = b'c' * (7 << 20)\n");
	assert_tree(at(run_report(in_app(),
				  ARGS("--deps", PYTHON, "-c",
				       "import a\ntry: import bad\nexcept KeyError: import c")),
		       "deps.python.tree"),
		    "", "");
}

#define TAKE(mib) "globalThis.kept" #mib " = Buffer.alloc(" #mib " << 20, 1);\n"

static void node_charges_the_right_module(void **state)
{
	app_file("app/a.cjs", "require('./b.cjs');\n" TAKE(20));
	app_file("app/b.cjs", TAKE(5));
	app_file("app/bad.cjs", TAKE(3) "throw 1;\n");
	app_file("app/c.cjs", "require('./b.cjs');\n" TAKE(7));
	app_file("app/warm.cjs", "Buffer.alloc(1 << 16, 1);\n");
	app_file("app/main.cjs", "require('./warm.cjs'); require('./a.cjs');\n"
				 "try { require('./bad.cjs') } catch { require('./c.cjs') }\n");
	assert_tree(at(run_report(in_app(), ARGS("--deps", "node", "main.cjs")), "deps.node.tree"),
		    "./", ".cjs");

	app_file("app/a.mjs", "#!/usr/bin/node\nimport './b.mjs';\n" TAKE(20));
	app_file("app/b.mjs", TAKE(5) "// no line end follows");
	app_file("app/bad.mjs", TAKE(3) "throw 1;\n");
	app_file("app/c.mjs", "import './b.mjs';\n" TAKE(7));
	app_file("app/warm.mjs", "Buffer.alloc(1 << 16, 1);\n");
	app_file("app/main.mjs", "import './warm.mjs'; await import('./a.mjs');\n"
				 "await import('./bad.mjs').catch(() => import('./c.mjs'));\n");
	assert_tree(at(run_report(in_app(), ARGS("--deps", "node", "main.mjs")), "deps.node.tree"),
		    "./", ".mjs");
}

static void assert_package(const json_t *part, const char *name, const char *field, int64_t least)
{
	const json_t *package = named(at(part, "packages"), name);

	assert_contains(string(package, "version"), ".");
	assert_between(number(package, field), least, 60 * MIB);
}

static void debians_python_and_node_packages(void **state)
{
	json_t *report = run_report(
		in_app(), ARGS("--deps", "--objects", PYTHON, "-c", "import requests, yaml"));

	assert_package(at(report, "deps.python"), "requests", "bytes", 5 * MIB);
	assert_package(at(report, "deps.python"), "PyYAML", "bytes", MIB / 4);
	assert_package(at(report, "objects.python"), "urllib3", "retained_bytes", MIB / 4);
	named(at(named(at(report, "deps.python.tree"), "requests"), "children"), "urllib3");

	app_file("app/main.mjs", "import '/usr/share/nodejs/chalk/source/index.js';\n"
				 "import '/usr/share/nodejs/semver/index.js';\n");
	report = run_report(in_app(), ARGS("--deps", "node", "main.mjs"));
	assert_package(at(report, "deps.node"), "semver", "bytes", MIB / 2);
	assert_package(at(report, "deps.node"), "chalk", "bytes", 1);
}

static void pythons_own_sitecustomize_still_runs(void **state)
{
	struct run_setup setup = *in_app();
	struct run *run;

	app_file("app/site/sitecustomize.py", "print('mine')\n");
	setup.environment = ARGS("PYTHONPATH=site");
	run = run_finish(run_start(&setup, ARGS("--deps", PYTHON, "-c", "import json")));
	assert_string_equal(agent_stdout(run->agent), "mine\n");
	named(at(run->report, "deps.python.packages"), "json");
}

static void any_name_survives_gitlabs_parser(void **state)
{
	/* GitLab cuts a line at "#", and splits the rest as a shell does. */
	static const char *const parser =
		"STDIN.each_line { |l| k, v = l.sub(/#.*/, '').shellsplit; puts \"#{k} #{Float(v)}\" if k }";
	struct run_setup setup = *in_app();
	const char *parsed;

	app_file("app/node_modules/a #\"'\\,$x}\xc3\xa9/index.js", TAKE(9));
	app_file("app/node_modules/a #\"'\\,$x}\xc3\xa9/package.json", "{\"version\":\"1\\n# 2\"}");
	setup.input = output_of(ARGS("--deps", "--metrics", "-", "node", "-e",
				     "require(fs.readdirSync('node_modules')[0])"));
	parsed = agent_stdout(
		run_finish(run_start(&setup, ARGS("ruby", "-Eutf-8", "-rshellwords", "-e", parser)))
			->agent);
	assert_between(number_after(parsed,
				    "node_package_code_size{name=a %23%22'%5C%2C$x}\xc3\xa9,"
				    "version=1%0A%23 2} "),
		       9, 11);
}

static void rubys_generations_show_a_leak_and_none_of_its_strings(void **state)
{
	const char *code =
		"l = []; 20.times { 200.times { l << 's3' + 'cret' * 500 }; GC.start }; $l = l";
	const char *page = app_file("out/page", "");
	json_t *report = run_report(in_app(), ARGS("--generations", "--deps", "--objects", "--html",
						   page, "ruby", "-e", code));

	assert_string_equal(string(at(report, "generations"), "by"), "gc");
	assert_true(json_is_true(at(report, "generations.steady_growth")));
	assert_near(number(at(report, "generations"), "alive_bytes"), 8 * MIB, MIB);
	assert_null(strstr(dump(report, NULL), "s3cret"));
	assert_null(strstr(slurp(page), "s3cret"));
}

static void what_python_frees_as_it_shuts_down_was_alive(void **state)
{
	json_t *report =
		run_report(NULL, ARGS("--generations", "--method", "bpf", PYTHON, "-c",
				      "import time; a = b'a' * (40 << 20); time.sleep(.2)"));

	assert_between(number(at(report, "generations"), "alive_bytes"), 40 * MIB, 50 * MIB);
	assert_between(number(report, "memory_anon_shmem_bytes"), 40 * MIB, 50 * MIB);
}

static void the_load_waits_for_a_busy_server_to_listen(void **state)
{
	int port = free_port();
	json_t *report = run_report(
		in_app(),
		ARGS("--objects", "--load", text("socat -u /dev/null TCP:127.0.0.1:%d", port),
		     PYTHON, "-c",
		     text("import socket, time\nwhile time.process_time() < 1.5: pass\n"
			  "s = socket.create_server(('127.0.0.1', %d))\nwhile s.accept(): pass",
			  port)));

	named(at(report, "objects.python.packages"), "socket");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(mail_and_nokogiri_cost_what_derailed_says),
		TEST(rails_costs_what_derailed_says),
		TEST(mail_after_rails_costs_the_same_wherever_the_collector_runs),
		TEST(a_rails_boot_gives_all_four_families),
		TEST(a_launcher_is_no_dependency),
		TEST(the_shims_do_not_change_the_application),
		TEST(one_more_gem_is_one_more_row),
		TEST(ruby_charges_the_right_file),
		TEST(python_charges_the_right_module),
		TEST(node_charges_the_right_module),
		TEST(debians_python_and_node_packages),
		TEST(pythons_own_sitecustomize_still_runs),
		TEST(any_name_survives_gitlabs_parser),
		TEST(rubys_generations_show_a_leak_and_none_of_its_strings),
		TEST(what_python_frees_as_it_shuts_down_was_alive),
		TEST(the_load_waits_for_a_busy_server_to_listen),
	};

	return harness_main(tests);
}
