"""Records a block of code. What reads the trace is imported only when that is asked for."""

from __future__ import annotations

import os
import sys
import threading
import weakref

from . import _runtime
from ._runtime import ProfileError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._reading import Reading

FRAME_HEIGHT = 720


class _Folder:
    """Holds a block's traces for as long as a profile needs them."""

    def __init__(self, path: str) -> None:
        weakref.finalize(self, _remove, path, os.getpid())


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:
        from shutil import rmtree

        rmtree(folder, ignore_errors=True)


# By their traces.
_folders: weakref.WeakValueDictionary[str, _Folder] = weakref.WeakValueDictionary()
# Keeps a block from ending between another's start and its look at the trace.
_changing = threading.RLock()


def _renew_lock() -> None:
    global _changing
    _changing = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)


class Profile:
    """The recording of one `with` block, in all threads and worker processes."""

    def __init__(self) -> None:
        self._trace: str | None = None
        self._has_ended = False
        self._reading: Reading | None = None

    def __enter__(self) -> Profile:
        if self._trace is not None:
            raise ProfileError("a profile records one block: call gomp_rs.profile() again")
        with _changing:
            self._is_own = _runtime.begin()
            self._trace, start = _runtime.position()
            if self._is_own:
                self._folder = _folders[self._trace] = _Folder(os.path.dirname(self._trace))
            elif outer := _folders.get(self._trace):
                self._folder = outer
        self._pid = os.getpid()
        # A block within another recording is a window on that.
        self._window = {} if self._is_own else {"from": start}
        return self

    def __exit__(self, *_: object) -> None:
        if os.getpid() != self._pid:
            return
        with _changing:
            if self._is_own:
                _runtime.end()
            else:
                self._end_window()
        self._cells = _notebook_cells()
        self._has_ended = True

    def _end_window(self) -> None:
        try:
            trace, end = _runtime.position()
        except ProfileError:
            # Another thread's block has ended, and the trace with it.
            return
        if trace == self._trace:
            self._window["to"] = end
            _runtime.flush()

    def _read(self) -> Reading:
        if self._trace is None or not self._has_ended:
            raise ProfileError("a profile has no report until its `with` block has ended")
        if self._reading is None:
            from ._reading import Reading

            self._reading = Reading(self._trace, self._window, self._cells)
        return self._reading

    @property
    def report(self) -> dict[str, Any]:
        """All that `gomprof report --json` gives."""
        return self._read().report

    def save(self, path: str | os.PathLike[str]) -> None:
        """Keeps the trace for gomprof. Each worker's goes beside it, with its id in the name."""
        self._read().save(path)

    def __str__(self) -> str:
        return self._read().text if self._has_ended else repr(self)

    def __repr__(self) -> str:
        state = "recorded" if self._has_ended else "recording" if self._trace else "not started"
        return f"<gomp_rs.Profile, {state}>"

    def _repr_pretty_(self, printer: Any, _is_cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str | None:
        from html import escape

        if not self._has_ended:
            return None
        return (
            '<iframe title="gomprof" sandbox="allow-scripts allow-downloads" '
            f'style="width: 100%; height: {FRAME_HEIGHT}px; border: 0" '
            f'srcdoc="{escape(self._read().page())}"></iframe>'
        )


def profile() -> Profile:
    """Records the block of `with gomp_rs.profile() as p:`. Afterwards, print or show `p`."""
    return Profile()


def _notebook_cells() -> dict[str, str]:
    """IPython's cells, by the files that it makes up for them."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    counts = getattr(getattr(shell, "compile", None), "_filename_map", {})
    return {file: f"In[{count}]" for file, count in counts.items()}
