# SPDX-License-Identifier: Apache-2.0
"""Records some workloads, applies the advice, and runs them again. Then the same for VPA and KRR."""

import math
import threading
import time

from node import MIB, Agent, Service, cgtide_json, drop_caches, jvm, prepare_files, program

SECONDS = 75
POLL_SECONDS = 15
MOST_LOST = 0.05
ROOMY = {"limit": 768 * MIB, "cores": 2}

WORKLOADS = {
    "throttled": (program("requests"), {**ROOMY, "cores": 0.4}),
    "held-by-high": (program("holder", "140"), {**ROOMY, "high": 83 * MIB}),
    "heavy-start": (program("heavy_start"), ROOMY),
    "database": (program("database"), {**ROOMY, "limit": 100 * MIB}),
    "leaking": (program("leaking"), {**ROOMY, "limit": 300 * MIB}),
    "jvm": (jvm(), {**ROOMY, "limit": 400 * MIB}),
    "dentries": (program("prober"), ROOMY),
    "read-once": (program("assets"), ROOMY),
    "sidecar": (["sleep", "100000"], ROOMY),
    "busy-last": (program("late", str(SECONDS - 4)), ROOMY),
    "steady": (program("holder", "300"), ROOMY),
    "bursty": (program("bursty"), ROOMY),
    "sawtooth": (program("sawtooth"), ROOMY),
    "jobs": (program("job"), ROOMY),
}
HEALTHY = ("steady", "bursty", "sawtooth", "jobs")
HELD_BACK = ("throttled", "held-by-high", "database")
INCURABLE = ("leaking", "jvm")


class Outcome:
    """Of one workload in one round, from the kernel's files."""

    def __init__(self):
        self.kills = self.peak = self.lost_us = self.lived_us = 0
        self.polled = []  # working sets and cores, as cAdvisor would give them
        self.cpu_us = 0

    def poll(self, service):
        cpu_us = service.read("cpu.stat", "usage_usec")
        working_set = service.read("memory.current") - service.read("memory.stat", "inactive_file")
        self.polled.append((working_set, max(cpu_us - self.cpu_us, 0) / POLL_SECONDS / 1e6))
        self.cpu_us = cpu_us

    def end(self, service):
        self.kills += service.read("memory.events", "oom_kill")
        self.peak = max(self.peak, service.read("memory.peak"))
        self.lived_us += (time.monotonic() - service.began) * 1e6
        self.lost_us += service.read("cpu.stat", "throttled_usec")
        if service.read("memory.events", "max") + service.read("memory.events", "high"):
            waits = [service.read(f"{name}.pressure", "total") for name in ("memory", "io")]
            refaulted = service.read("memory.stat", "workingset_refault_file") > 2048
            self.lost_us += max(waits) if refaulted else waits[0]
        service.stop()

    def lost(self):
        return min(self.lost_us / self.lived_us, 1)

    def is_harmed(self):
        return self.kills or self.lost() > MOST_LOST


def run_jobs(settings, outcome, until):
    while time.monotonic() < until:
        job = Service("jobs", WORKLOADS["jobs"][0], **settings)
        job.process.wait()
        outcome.end(job)
        time.sleep(3)


def run_round(settings, early=None):
    """Runs those workloads that have settings, but for one that runs already."""
    outcomes = {name: Outcome() for name in settings}
    services = dict(early or {})
    until = time.monotonic() + SECONDS
    jobs = threading.Thread(target=run_jobs, args=(settings.get("jobs"), outcomes.get("jobs"), until))
    if "jobs" in settings:
        jobs.start()
    for name in settings.keys() - services.keys() - {"jobs"}:
        services[name] = Service(name, WORKLOADS[name][0], **settings[name])
    while time.monotonic() < until - 1:
        time.sleep(POLL_SECONDS)
        for name, service in services.items():
            if service.process.poll() is None:
                outcomes[name].poll(service)
    for name, service in services.items():
        outcomes[name].end(service)
    if jobs.is_alive():
        jobs.join()
    drop_caches()
    return outcomes


def advice_now():
    rows = cgtide_json("report", "--min-data", "30s")["sizing"]
    return {row["name"].removesuffix(".service"): row for row in rows}


def applied(name, row):
    fields = {"limit": "memory_limit_bytes", "high": "memory_high_bytes", "cores": "cpu_limit_cores"}
    suggested = {key: row["suggested"][each] for key, each in fields.items() if each in row["suggested"]}
    return {**WORKLOADS[name][1], **suggested}


def quantile(values, share):
    return sorted(values)[math.ceil(share * len(values)) - 1]


def vpa(polled):
    """For a pod whose limits equal its requests, which VPA keeps so."""
    return {
        "limit": int(max(max(size for size, _ in polled) * 1.15, 250 * MIB)),
        "cores": max(quantile([cores for _, cores in polled], 0.9) * 1.15, 0.025),
    }


def krr(polled):
    return {"limit": int(max(max(size for size, _ in polled) * 1.15, 100 * MIB))}


def cell(settings, outcome):
    ceiling = min(settings["limit"], settings.get("high", math.inf))
    result = "**killed**" if outcome.kills else f"{outcome.lost():.0%} lost"
    if outcome.is_harmed() and not outcome.kills:
        result = f"**{result}**"
    cores = f", {round(settings['cores'], 2)} CPU" if settings.get("cores") else ""
    return f"{ceiling / MIB:.0f} MiB{cores}: {result}"


def print_table(columns):
    print("| Workload |", " | ".join(columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for name in WORKLOADS:
        cells = [cell(s[name], o[name]) if name in o else "No advice" for s, o in columns.values()]
        print(f"| {name} |", " | ".join(cells), "|")
    slack = []
    for settings, outcomes in columns.values():
        unharmed = [name for name in HEALTHY if name in outcomes and not outcomes[name].kills]
        limits = sum(settings[name]["limit"] for name in unharmed)
        slack.append(f"{1 - sum(outcomes[name].peak for name in unharmed) / limits:.0%}")
    print("| Memory slack of the healthy that lived |", " | ".join(slack), "|")


prepare_files()
present = {name: settings for name, (_, settings) in WORKLOADS.items()}
started_early = Service("heavy-start", WORKLOADS["heavy-start"][0], **ROOMY)
while started_early.read("memory.peak") < 200 * MIB or started_early.read("memory.current") > 99 * MIB:
    time.sleep(1)
agent = Agent("--leak-window", "36s")
recorded = run_round(present, {"heavy-start": started_early})
agent.stop()
advice = advice_now()
ours = {name: applied(name, advice[name]) for name in WORKLOADS}

agent = Agent("--leak-window", "36s")
results = run_round(ours)
agent.stop()
again = [name for name in HELD_BACK if results[name].is_harmed()]
if again:
    print("A second round for", *again)
    ours.update({name: applied(name, advice_now()[name]) for name in again})
    results.update(run_round({name: ours[name] for name in again}))

table = {"As recorded": (present, recorded), "cgtide": (ours, results)}
for label, formula in (("VPA", vpa), ("KRR", krr)):
    theirs = {name: formula(each.polled) for name, each in recorded.items() if each.polled}
    table[label] = (theirs, run_round(theirs))
print_table(table)

for name in WORKLOADS.keys() - INCURABLE:
    assert not results[name].is_harmed(), (name, advice[name])
for name in HEALTHY:
    assert ours[name]["limit"] <= 1.35 * recorded[name].peak, (name, advice[name])
    assert ours[name]["cores"] <= 1.35 * advice[name]["cpu_burst_cores"], (name, advice[name])
for name, flag in zip(INCURABLE, ("leaks", "failed_exits")):
    assert flag in advice[name]["flags"] and ours[name]["limit"] >= present[name]["limit"], advice[name]
for name in ("dentries", "read-once", "sidecar"):
    assert 32 * MIB <= ours[name]["limit"] <= 48 * MIB, advice[name]
assert advice["busy-last"]["suggested"]["cpu_request_cores"] <= 0.5, advice["busy-last"]
