"""Puts gomprof and the runtime into the wheel.

They are built by cargo, unless GOMP_RS_WHEEL_FROM names a folder that has them. The wheel is for
this machine, unless GOMP_RS_WHEEL_PLATFORM gives a tag that those binaries were linked for.
"""

from __future__ import annotations

import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BINARIES = ["gomprof", "libgomp_rs.so", "libgomp_rs_mpi.so"]
PACKAGES = ["gomprof", "libgomp-rs", "mpi-layer"]


def build(root: str) -> Path:
    """Returns the folder of the binaries."""
    if sys.platform != "linux" or platform.libc_ver()[0] != "glibc":
        raise RuntimeError("gomp-rs runs only on Linux with glibc")
    if not shutil.which("cargo"):
        raise RuntimeError("building gomp-rs needs Rust's cargo on the PATH; a wheel needs none")
    command = ["cargo", "build", "--release", "--locked"]
    command += ["--message-format=json-render-diagnostics", *(f"-p={it}" for it in PACKAGES)]
    variables = {**os.environ, "GOMPROF_CARRY": "never"}
    messages = subprocess.check_output(command, cwd=root, env=variables).splitlines()
    executables = (json.loads(message).get("executable") for message in messages)
    return Path(next(filter(None, executables))).parent


class Binaries(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError("gomp-rs has no editable installation: leave out -e")
        folder = Path(os.environ.get("GOMP_RS_WHEEL_FROM") or build(self.root)).resolve()
        for name in BINARIES:
            build_data["force_include"][str(folder / name)] = f"gomp_rs/bin/{name}"
        if (folder / "copyright").exists():
            build_data["extra_metadata"][str(folder / "copyright")] = "copyright"
        tag = os.environ.get("GOMP_RS_WHEEL_PLATFORM") or f"linux_{platform.machine()}"
        build_data.update(pure_python=False, tag=f"py3-none-{tag}")
