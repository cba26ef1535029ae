# SPDX-License-Identifier: Apache-2.0
"""A night's troubles beside healthy services. `cgtide why` must name each, and accuse no other."""

import os

from node import MIB, Agent, Service, await_that, cgtide, cgtide_json, jvm, prepare_files, program

EXPECTED = {
    ("oom_kill", "checkout"): ["render_invoice (scenes/programs.py:", "This is a spike"],
    ("leak", "sessions"): ["remember_session (scenes/programs.py:", "No limit cures"],
    ("exit", "search"): ["status 1", "400 MiB was not reached", "If the heap ran out"],
    ("cpu_limit", "api"): ["its own CPU limit of 0.3 cores", "at least 1 core"],
    ("cpu_contention", "frontend"): ["% for reindex.service"],
    ("memory", "orders-db"): ["its limit of 72 MiB", "no longer fit"],
}

# Each has a CPU to itself, but for the noisy neighbour and its victim. The agent has the last.
os.sched_setaffinity(0, {7})
prepare_files()
agent = Agent("--stacks", "--leak-window", "36s")
healthy = [
    Service("cache", program("sawtooth"), limit=512 * MIB, cpu=4),
    Service("static", program("assets"), limit=64 * MIB, cpu=5),
    Service("sidecar", ["sleep", "100000"], limit=32 * MIB),
]
search = Service("search", jvm(), limit=400 * MIB, cpu=2)
search.process.wait()
search.stop()
troubled = [
    Service("sessions", program("leaking"), limit=512 * MIB, cpu=6),
    Service("checkout", program("checkout"), limit=256 * MIB, cpu=3),
    Service("api", program("requests"), limit=128 * MIB, cores=0.3, cpu=1),
    # More queries than it can answer, so that it is never idle, however fast the machine.
    Service("orders-db", program("database", "9999"), limit=72 * MIB, cpu=2),
    Service("frontend", program("requests"), limit=128 * MIB, cpu=0),
    Service("reindex", program("hog"), limit=128 * MIB, cpu=0),
]
await_that(lambda: agent.has("leak", "sessions") and troubled[1].read("memory.events", "oom_kill") > 1)
await_that(lambda: all(agent.has("stall", name) for name in ("api", "frontend", "orders-db")))
agent.stop()

print("$ cgtide why", cgtide("why"), sep="\n")
findings = {
    (each["finding"], each["name"].removesuffix(".service")): f"{each['summary']} {each['fix']}"
    for each in cgtide_json("why")["findings"]
}
for key, phrases in EXPECTED.items():
    assert all(phrase in findings.get(key, "") for phrase in phrases), (key, findings.get(key))
for service in healthy:
    assert service.process.poll() is None
    name = service.cgroup.stem
    assert not any(key[1] == name or service.cgroup.name in text for key, text in findings.items()), name
