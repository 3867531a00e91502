"""Loads the runtime, and makes the calls of libgomp-rs/src/abi/python.rs."""

from __future__ import annotations

import ctypes
import os

VERSION = "0.1.0"
BINARIES = os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin")
LIBRARY = "libgomp_rs.so"
LEADER_VARIABLE = "GOMP_RS_LEADER"
OTHER_RUNTIMES = {"libgomp", "libomp", "libomp5", "libiomp5", "libnvomp"}
TEXT_BYTES = 4096


class ProfileError(RuntimeError):
    """A block could not be recorded, or its trace could not be read."""


def _mapped_files() -> list[str]:
    with open("/proc/self/maps", "rb") as maps:
        rows = [row.split(maxsplit=5) for row in maps.read().splitlines()]
    return [os.fsdecode(row[5]) for row in rows if len(row) == 6 and b"x" in row[1]]


def _is_other_runtime(path: str) -> bool:
    # Wheels carry renamed copies, such as libgomp-a34b3233.so.1.
    return os.path.basename(path).replace("-", ".").split(".")[0] in OTHER_RUNTIMES


def _load() -> ctypes.CDLL:
    process = ctypes.CDLL(None)
    if hasattr(process, "gomp_rs_instr_set"):
        return process
    files = _mapped_files()
    if other := next(filter(_is_other_runtime, files), None):
        raise ImportError(
            f"gomp_rs cannot replace the OpenMP runtime that is loaded already, {other}. "
            "Put `import gomp_rs` before the imports of numerical libraries, and in a notebook "
            "restart the kernel. Or start Python as `gomprof exec -- python`."
        )
    # An extension may have been linked against a copy.
    copies = (path for path in files if os.path.basename(path) == LIBRARY)
    return ctypes.CDLL(next(copies, os.path.join(BINARIES, LIBRARY)), os.RTLD_GLOBAL)


_library = _load()


def _call(name: str) -> tuple[str, int]:
    """Makes one of the calls that answer with a text and a number."""
    function, text = (
        getattr(_library, f"gomp_rs_python_{name}"),
        ctypes.create_string_buffer(TEXT_BYTES),
    )
    function.restype = ctypes.c_int64
    number = function(text)
    if number < 0:
        raise ProfileError(os.fsdecode(text.value))
    return os.fsdecode(text.value), number


def _check_version() -> None:
    if not hasattr(_library, "gomp_rs_python_version") or _call("version")[0] != VERSION:
        raise ImportError(
            f"this process runs on another version of gomp-rs than {VERSION}, which gomp_rs needs. "
            "Use the gomprof that came with this package, and no other preload."
        )


def _lead_workers() -> None:
    """Lets the processes that this one starts know when it is in a block."""
    os.environ[LEADER_VARIABLE] = _call("leader")[0]


def begin() -> bool:
    """Begins a block, unless the process is being recorded already."""
    has_begun = _call("begin")[1] == 1
    _lead_workers()
    return has_begun


def end() -> str:
    """Ends the block that this process leads, if there is one, and gives its trace."""
    return _call("end")[0]


def flush() -> None:
    _library.gomp_rs_instr_profile_all_write()


def position() -> tuple[str, int]:
    """The trace that is being written, and the nanoseconds since it began."""
    return _call("position")


def name_id(name: str) -> int:
    return int(_library.gomp_rs_get_event_id(_encode(name)))


def begin_span(name: int, file: str, function: str, line: int) -> None:
    _library.gomp_rs_python_begin_span(name, _encode(f";{file};{function};{line};0;;"))


def end_span(name: int, outer: int) -> None:
    _library.gomp_rs_python_end_span(name, outer)


def _encode(text: str) -> bytes:
    return text.replace("\0", "\ufffd").encode(errors="replace")


_check_version()
_lead_workers()
os.register_at_fork(after_in_child=_library.gomp_rs_python_join)
