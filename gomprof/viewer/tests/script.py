"""Runs the shapes, as a library, twice, and computes and sleeps in between."""

import ctypes
import sys
import time


def compute(seconds: float) -> None:
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(10000):
            pass


main = ctypes.CDLL(sys.argv[1]).main
arguments = (ctypes.c_char_p * 3)(b"shapes", b"trees", b"5")
main(3, arguments)
compute(0.1)
time.sleep(0.3)
main(3, arguments)
