"""Runs scripts in an environment that has the wheel."""

from __future__ import annotations

import json
import os
import subprocess
import textwrap
from collections import Counter
from pathlib import Path
from typing import Any

TIMEOUT_SECONDS = 120
THREADS = 3
Report = dict[str, Any]


def build_library(source: str, library: Path, *flags: str) -> None:
    compiler = ["gcc", "-O2", "-fopenmp", "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", *flags]
    subprocess.run([*compiler, Path(__file__).with_name(source), "-o", library], check=True)


class Python:
    def __init__(self, environment: Path, folder: Path) -> None:
        self.environment, self.folder = environment, folder
        self.script, self.temporary = folder / "script.py", folder / "temporary"
        self.temporary.mkdir()
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("OMP_", "GOMP_"))}
        self.variables = inherited | {
            "PATH": f"{environment}/bin:{os.environ['PATH']}",
            "OMP_NUM_THREADS": str(THREADS),
            "TMPDIR": str(self.temporary),
            # A test may have no samples otherwise, on an old kernel.
            "GOMP_RS_SAMPLES": "1",
        }

    def command(self, *words: str) -> str:
        """Gives the output of a command that succeeds."""
        done = subprocess.run(
            words,
            cwd=self.folder,
            env=self.variables,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        assert done.returncode == 0 and "gomp-rs:" not in done.stderr, done.stderr
        return done.stdout

    def run(self, source: str, *launcher: str) -> Any:
        """Gives what the script passes to `show`."""
        show = "import json; show = lambda it: print(json.dumps(it))"
        self.script.write_text(show + textwrap.dedent(source))
        return json.loads(self.command(*launcher, "python", self.script.name) or "null")

    def record(self, source: str) -> Report:
        """Runs the script under `gomprof run`."""
        self.run(source, "gomprof", "run", "-o", "run.gomptrace", "--")
        return self.report("run.gomptrace")

    def report(self, trace: str) -> Report:
        return dict(json.loads(self.command("gomprof", "report", "--json", trace)))

    def line(self, comment: str) -> int:
        """The number of the script's line that ends with that comment."""
        lines = enumerate(self.script.read_text().splitlines(), 1)
        return next(number for number, text in lines if text.endswith(f"# {comment}"))

    def regions(self, report: Report) -> dict[str, int]:
        """How many regions each line of the script opened, by its comment."""
        lines, counts = self.script.read_text().splitlines(), Counter[str]()
        for site in sites(report, "region"):
            assert site["file"] == str(self.script), site
            counts[lines[site["line"] - 1].partition("# ")[2]] += site["count"]
        return dict(counts)


def sites(report: Report, kind: str) -> list[dict[str, Any]]:
    return [site for site in report["sites"] if site["kind"] == kind and site["count"]]


def finding(report: Report, kind: str) -> dict[str, Any]:
    found = [it for it in report["findings"] if it["kind"] == kind]
    assert found, report["findings"]
    return dict(found[0])
