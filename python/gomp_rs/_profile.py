"""Records a block of code. What reads the trace is imported only when that is asked for."""

from __future__ import annotations

import os
import sys

from ._recording import Part
from ._runtime import ProfileError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from ._reading import Reading

FRAME_HEIGHT = 720


class Profile:
    """The recording of one `with` block, in all threads and worker processes."""

    def __init__(self) -> None:
        self._part: Part | None = None
        self._has_ended = False
        self._reading: Reading | None = None

    def __enter__(self) -> Profile:
        if self._part is not None:
            raise ProfileError("a profile records one block: call gomp_rs.profile() again")
        self._part, self._pid = Part(), os.getpid()
        try:
            self._part.begin()
            return self
        except BaseException:
            self._part.end()
            raise

    def __exit__(self, *_: object) -> None:
        if self._part is None:
            return
        try:
            self._part.end()
        finally:
            # Ctrl-C is held back while the runtime works, and so often lands in that call.
            self._part.end()
            self._cells = _notebook_cells()
            self._has_ended = os.getpid() == self._pid

    def _read(self) -> Reading:
        if self._part is None or not self._has_ended:
            raise ProfileError("a profile has no report until its `with` block has ended")
        if self._reading is None:
            from ._reading import Reading

            self._reading = Reading(self._part, self._cells)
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
        state = "recorded" if self._has_ended else "recording" if self._part else "not started"
        return f"<gomp_rs.Profile, {state}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a profile cannot leave its process: pass on p.report, or call p.save")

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
