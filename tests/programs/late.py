# SPDX-License-Identifier: Apache-2.0
"""Takes some memory, and a second later loads the library in argv[1] and runs it."""

import ctypes
import sys
import time

early = b"x" * (20 << 20)
time.sleep(1)
ctypes.CDLL(sys.argv[1]).main(3, (ctypes.c_char_p * 3)(b"holders", b"1", b"kill"))
