# SPDX-License-Identifier: Apache-2.0
"""usage: programs.py NAME [NUMBER]. Each function is a service that runs until it is stopped."""

import glob
import itertools
import os
import signal
import sys
import time

MIB = 1 << 20
DATABASE = "/var/tmp/orders"
POSTGRESQL = {"PGDATA": DATABASE, "PGHOST": "/tmp", "PGDATABASE": "postgres", "TZ": "GMT"}
NOBODY = 65534
held = []


def take(mib):
    return b"x" * int(mib * MIB)


def work(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def every(seconds):
    """Yields at that pace, without making up for lateness."""
    for count in itertools.count():
        due = time.monotonic() + seconds
        yield count
        time.sleep(max(due - time.monotonic(), 0))


def start(program, *arguments):
    """One of PostgreSQL's programs, which refuse to run as root."""
    (path,) = glob.glob(f"{os.environ['BUILD']}/tools/postgresql/lib/*/*/bin/{program}")
    pid = os.fork()
    if not pid:
        os.setuid(NOBODY)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        os.execve(path, [path, *arguments], POSTGRESQL)
    return pid


def succeeds(program, *arguments):
    return os.waitpid(start(program, *arguments), 0)[1] == 0


def is_ready(server):
    try:
        with open(f"{DATABASE}/postmaster.pid") as file:
            words = file.read().split()
    except FileNotFoundError:
        return False
    return str(server) in words[:1] and "ready" in words


def start_server():
    settings = "shared_buffers=16MB", "fsync=off", "autovacuum=off", "jit=off", "max_connections=10"
    server = start("postgres", "-h", "", "-k", "/tmp", *(f"--{each}" for each in settings))
    while not is_ready(server):
        assert os.waitpid(server, os.WNOHANG) == (0, 0), "PostgreSQL has ended"
        time.sleep(0.5)
    return server


def fill():
    os.makedirs("/etc", exist_ok=True)
    with open("/etc/passwd", "a") as users:
        users.write(f"nobody:x:{NOBODY}:{NOBODY}::/:/bin/sh\n")
    assert succeeds("initdb", "--no-sync", "--no-locale", "--auth=trust")
    server = start_server()
    assert succeeds("pgbench", "--initialize", "--quiet", "--scale=1", "--fillfactor=11")
    os.kill(server, signal.SIGTERM)
    os.waitpid(server, 0)
    with open("/var/tmp/assets", "wb") as assets:
        assets.write(take(80))


def database(rate=150):
    start_server()
    for path in glob.glob(f"{DATABASE}/base/*/?????"):
        with open(path, "rb") as warming:
            while warming.read(MIB):
                pass
    load = "--select-only", "--no-vacuum", "--protocol=prepared", f"--rate={rate}", "--time=9999"
    assert succeeds("pgbench", *load)


def remember_session():
    held.append(bytearray(b"x") * (MIB // 4))


def leaking():
    for _ in every(0.25):
        remember_session()


def render_invoice(pages):
    return [bytearray(b"x") * MIB for _ in range(pages)]


def checkout():
    """A master whose workers each meet, in time, a request that is too large."""
    while True:
        if not os.fork():
            held.append(take(60))
            for count in every(1):
                render_invoice(400 if count == 20 else 1)
        os.wait()


def requests():
    for _ in every(0.3):
        work(0.07)


def hog():
    os.fork()
    os.fork()
    work(1e9)


def holder(mib=150):
    held.append(take(mib))
    for _ in every(0.02):
        work(0.002)


def heavy_start():
    take(200)
    held.append(take(25))
    time.sleep(1e6)


def prober():
    held.append(take(4))
    for i in range(100000):
        os.access(f"/var/tmp/missing-{i}", os.F_OK)
    time.sleep(1e6)


def assets():
    held.append(take(4))
    for _ in range(3):
        with open("/var/tmp/assets", "rb") as file:
            while file.read(MIB):
                pass
    time.sleep(1e6)


def late(seconds):
    time.sleep(seconds)
    work(1e9)


def bursty():
    held.append(take(60))
    for _ in every(13):
        time.sleep(6)
        take(240)


def sawtooth():
    held.append(take(200))
    for count in every(0.2):
        held[1:] = [] if count % 40 == 0 else held[1:] + [take(2.5)]


def job():
    take(120)


globals()[sys.argv[1]](*map(int, sys.argv[2:]))
