"""Has gomprof read a trace."""

from __future__ import annotations

import json
import linecache
import os
import shutil
import subprocess
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

from ._runtime import BINARIES, ProfileError


def _gomprof(*arguments: str, stdin: str = "", folder: str | None = None) -> str:
    # It is no part of any run that this process is recorded in.
    variables = {k: v for k, v in os.environ.items() if k not in ("LD_PRELOAD", "GOMP_RS_TRACE")}
    command = [os.path.join(BINARIES, "gomprof"), *arguments]
    done = subprocess.run(
        command, input=stdin.encode(), capture_output=True, env=variables, cwd=folder
    )
    if done.returncode != 0:
        message = done.stderr.decode(errors="replace").strip()
        raise ProfileError(message or f"gomprof ended with status {done.returncode}")
    return done.stdout.decode(errors="replace")


def _start_in_run(trace: str) -> int:
    """A run's clock begins with its earliest trace, which may be a worker's."""
    processes = json.loads(_gomprof("report", "--json", trace))["processes"]
    own = (it for it in processes if Path(it["file"]).name == Path(trace).name)
    return round(next((float(it["start_seconds"]) for it in own), 0) * 1e9)


class Reading:
    def __init__(self, trace: str, window: dict[str, int], cells: dict[str, str]) -> None:
        """`window` has the nanoseconds `from` and `to` which the trace counts, if not all does."""
        self._trace = trace
        self._cells = cells
        self._part = [os.path.abspath(trace)]
        if window:
            start = _start_in_run(trace)
            self._part += [f"--{edge}={start + time}ns" for edge, time in window.items()]
        else:
            _gomprof("complete", trace, stdin=json.dumps(cells))

    @cached_property
    def report(self) -> dict[str, Any]:
        return dict(json.loads(_gomprof("report", "--json", *self._part)))

    @cached_property
    def text(self) -> str:
        return _gomprof("report", *self._part).rstrip("\n")

    def page(self) -> str:
        # gomprof looks for a cell's source as it does for a file of that name.
        with tempfile.TemporaryDirectory() as folder:
            for file, name in self._cells.items():
                copy = Path(folder, name)
                copy.write_text("".join(linecache.getlines(file)), "utf-8", "replace")
                # Or the page would say that it has changed since the run.
                os.utime(copy, (0, 0))
            return _gomprof("view", "--output=-", *self._part, folder=folder)

    def save(self, path: str | os.PathLike[str]) -> None:
        own, kept = Path(self._trace), Path(path)
        shutil.copyfile(own, kept)
        for worker in {Path(process["file"]) for process in self.report["processes"]} - {own}:
            label = worker.name.removeprefix(own.stem).removesuffix(own.suffix)
            shutil.copyfile(worker, kept.with_name(kept.stem + label + kept.suffix))
