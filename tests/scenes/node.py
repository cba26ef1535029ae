# SPDX-License-Identifier: Apache-2.0
"""Services in cgroups of a guest, and cgtide watching them."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

assert os.environ.get("TEST_GUEST"), "this changes the whole machine, so it is for a guest"

MIB = 1 << 20
BUILD = Path(os.environ["BUILD"]).resolve()
SLICE = Path("/sys/fs/cgroup/system.slice")

SLICE.mkdir()
(SLICE / "cgroup.subtree_control").write_text("+cpu +memory")


def program(*arguments):
    return [sys.executable, "-S", str(Path(__file__).with_name("programs.py").resolve()), *arguments]


def jvm():
    return [
        str(BUILD / "tools/jre/bin/java"),
        *("-Xmx24m", "-Xint", "-XX:+UseSerialGC", "-Xshare:off"),
        *("-cp", str(BUILD / "tests/programs"), "Service", "leak"),
    ]


class Service:
    """As systemd would run it, in a cgroup that goes when it stops. Sizes are in bytes."""

    def __init__(self, name, command, limit=None, high=None, cores=None, cpu=None):
        self.cgroup = SLICE / f"{name}.service"
        self.cgroup.mkdir()
        self.write("memory.max", limit or "max")
        self.write("memory.high", high or "max")
        self.write("cpu.max", f"{round(cores * 100000) if cores else 'max'} 100000")
        self.began = time.monotonic()
        enter = f'echo $$ >{self.cgroup}/cgroup.procs && exec "$@"'
        pin = [] if cpu is None else ["taskset", "-c", str(cpu)]
        self.process = subprocess.Popen(
            ["sh", "-c", enter, "sh", *pin, *command], stderr=subprocess.DEVNULL
        )

    def write(self, name, value):
        (self.cgroup / name).write_text(str(value))

    def read(self, name, key=None):
        words = (self.cgroup / name).read_text().replace("=", " ").split()
        return int(words[words.index(key) + 1] if key else words[0])

    def stop(self):
        self.process.terminate()
        self.process.wait()
        while self.read("cgroup.events", "populated"):
            self.write("cgroup.kill", 1)
            time.sleep(0.05)
        self.cgroup.rmdir()


class Agent:
    def __init__(self, *options):
        self.log = Path(f"/tmp/events-{time.monotonic()}")
        self.log.touch()
        self.process = subprocess.Popen(
            [BUILD / "cgtide", "watch", "--source", "bpf", "--period", "1s", "--output", self.log]
            + ["--node", "node-1", "--state-dir", "/var/lib/cgtide", *options]
        )
        await_that(lambda: self.has("agent") or self.process.poll() is not None)
        assert self.process.poll() is None, "the agent has ended"

    def has(self, event, name=""):
        lines = self.log.read_text().split("\n")[:-1]
        return any(f'"event":"{event}"' in line and f'"unit":"{name}' in line for line in lines) or (
            event == "agent" and bool(lines)
        )

    def stop(self):
        self.process.terminate()
        assert self.process.wait() == 0


def await_that(condition, patience=600):
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(1)


def cgtide(*arguments):
    return subprocess.run(
        [BUILD / "cgtide", *arguments], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def cgtide_json(*arguments):
    return json.loads(cgtide(*arguments, "--format", "json"))


def prepare_files():
    """A database of 120 MiB and a file of 80, on the disk and in no one's cache."""
    filling = subprocess.run(program("fill"), stderr=subprocess.PIPE, text=True)
    assert filling.returncode == 0, filling.stderr
    drop_caches()


def drop_caches():
    os.sync()
    Path("/proc/sys/vm/drop_caches").write_text("3")
