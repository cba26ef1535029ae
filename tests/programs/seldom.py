# SPDX-License-Identifier: Apache-2.0
"""Replaces itself with another Python, takes no memory for as long as it is told, then too much."""

import os
import sys
import time


def render():
    return b"x" * (1 << 30)


held = b"x" * (8 << 20)
if len(sys.argv) == 2:
    time.sleep(1)
    os.execv(sys.executable, [sys.executable, "-S", *sys.argv, "again"])
time.sleep(int(sys.argv[1]))
render()
