"""Keeps the process recorded while any profile is open, and its traces while any needs them."""

from __future__ import annotations

import os
import threading
import weakref

from . import _runtime
from ._runtime import ProfileError

# Where a worker keeps its journal if the folder's file system does not suit that.
JOURNAL_FOLDERS = "/tmp", "/dev/shm"
# A worker's leader may end its block between two calls, but hardly this often.
MOST_ATTEMPTS = 5


class Folder:
    """A folder of traces, which is removed with this object."""

    def __init__(self, path: str) -> None:
        self.path = path
        weakref.finalize(self, _remove, path, os.getpid())


def _remove(folder: str, owner: int) -> None:
    # It may run at exit, where an import would make Python forget a Ctrl-C.
    if os.getpid() != owner:
        return
    if _remove_files(folder, "") > 1:
        run = os.path.basename(folder).rpartition("-")[2].lstrip("0")
        for other in JOURNAL_FOLDERS:
            _remove_files(other, f".gomp-rs-{run}-")
    try:
        os.rmdir(folder)
    except OSError:
        pass


def _remove_files(folder: str, prefix: str) -> int:
    try:
        names = [name for name in os.listdir(folder) if name.startswith(prefix)]
    except OSError:
        return 0
    for name in names:
        try:
            os.unlink(os.path.join(folder, name))
        except OSError:
            pass
    return len(names)


class _Process:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.open: set[Part] = set()
        # That of the block which this process leads now.
        self.folder: Folder | None = None


def _start_afresh() -> None:
    global _process
    _process = _Process()


_process = _Process()
os.register_at_fork(after_in_child=_start_afresh)


class Part:
    """The part of a trace that one profile covers."""

    def __init__(self) -> None:
        self.trace = ""
        # Nanoseconds in the trace, for those edges, `from` and `to`, that are not its own.
        self.window: dict[str, int] = {}
        self._folder: Folder | None = None

    def begin(self) -> None:
        """Whatever this raises, the caller goes on to `end`."""
        with _process.lock:
            _process.open.add(self)
            is_new, self.trace, start = _begin()
            if is_new:
                _process.folder = Folder(os.path.dirname(self.trace))
            else:
                self.window["from"] = start
            self._folder = _process.folder

    def end(self) -> None:
        """It does nothing the second time, nor in a forked child."""
        with _process.lock:
            if self not in _process.open:
                return
            if self.window or len(_process.open) > 1:
                self._cut()
            if len(_process.open) == 1:
                # An interrupt may have come before `begin` knew the folder.
                trace = _runtime.end()
                if trace and not _process.folder:
                    _remove(os.path.dirname(trace), os.getpid())
                _process.folder = None
            _process.open.remove(self)

    def _cut(self) -> None:
        try:
            trace, end = _runtime.position()
        except ProfileError:
            # The process that leads this one has ended its block, and this trace with it.
            return
        if trace == self.trace:
            self.window.setdefault("to", end)
            _runtime.flush()


def _begin() -> tuple[bool, str, int]:
    for _ in range(MOST_ATTEMPTS - 1):
        is_new = _runtime.begin()
        try:
            return is_new, *_runtime.position()
        except ProfileError:
            pass
    return _runtime.begin(), *_runtime.position()
