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

from ._recording import Folder, Part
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


class Reading:
    def __init__(self, part: Part, cells: dict[str, str]) -> None:
        self._trace, self._cells = os.path.abspath(part.trace), cells
        command = ["complete", self._trace]
        if part.window:
            # The recording may go on, and this process would lose its lock by opening the trace.
            self._copies = Folder(tempfile.mkdtemp(prefix="gomp-rs-"))
            command += ["--copy-into", self._copies.path]
            self._trace = os.path.join(self._copies.path, os.path.basename(part.trace))
        # A run's clock begins with its earliest trace, which may be a worker's.
        start = int(_gomprof(*command, stdin=json.dumps(cells)))
        edges = (f"--{edge}={start + time}ns" for edge, time in part.window.items())
        self._part = [self._trace, *edges]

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
