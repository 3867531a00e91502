"""Stands in for a numerical package. The tests install it beside gomp_rs."""

import ctypes
import os
import time

_library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libkernels.so"))
_library.runtime.restype = ctypes.c_char_p


def spin(microseconds: int = 0) -> int:
    """Opens one region, and returns its size."""
    return int(_library.spin(microseconds))


def count_twice() -> int:
    return int(_library.count_twice())


def compute(seconds: float) -> None:
    """Keeps the calling thread busy."""
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(1000))


def runtime() -> str:
    return os.path.basename(_library.runtime().decode())
