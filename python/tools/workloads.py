"""Checks the installed wheel on real libraries, or measures what recording adds to them.

    workloads.py check|benchmark [NAME ...]

Each workload runs in processes of its own. scripts/check-wheel prepares an environment for this.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

from __future__ import annotations

import hashlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

PAIRS = int(os.environ.get("PAIRS", "15"))
Work = Callable[[], Any]


def labelled(samples: int, features: int) -> tuple[Any, Any]:
    import numpy

    points = numpy.random.default_rng(0).standard_normal((samples, features), dtype=numpy.float32)
    return points, (points[:, 0] * points[:, 1] + numpy.sin(points[:, 2:8]).sum(axis=1) > 0) * 1


def scikit_learn(samples: int = 400_000) -> Work:
    from sklearn.ensemble import HistGradientBoostingClassifier

    points, labels = labelled(samples, 20)
    model = HistGradientBoostingClassifier(max_iter=60, random_state=0)
    return lambda: model.fit(points, labels).predict_proba(points)


def scikit_learn_small() -> Work:
    return scikit_learn(50_000)


def xgboost() -> Work:
    from xgboost import DMatrix, train

    data = DMatrix(*labelled(50_000, 20))
    return lambda: train({"objective": "binary:logistic"}, data, 100).predict(data)


def numba() -> Work:
    from numba import njit, prange

    @njit(parallel=True)
    def smooth(before: Any, after: Any) -> None:
        for row in prange(1, before.shape[0] - 1):
            for column in range(before.shape[1]):
                after[row, column] = (before[row - 1, column] + before[row + 1, column]) / 2

    def work() -> Any:
        before, after = plate.copy(), plate.copy()
        for _ in range(3000):
            smooth(before, after)
            before, after = after, before
        return before

    plate = labelled(1024, 1024)[0]
    return work


def pytorch() -> Work:
    import torch
    from torch.utils.data import DataLoader, TensorDataset

    data = TensorDataset(*map(torch.from_numpy, labelled(16_384, 512)))

    def work() -> Any:
        torch.manual_seed(0)
        layers = [torch.nn.Linear(512, 1024), torch.nn.ReLU(), torch.nn.Linear(1024, 2)]
        model = torch.nn.Sequential(*layers)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        for points, labels in DataLoader(data, batch_size=256, num_workers=2):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(points), labels).backward()
            optimizer.step()
        return model(data.tensors[0][:256]).detach().numpy()

    return work


WORKLOADS = {it.__name__: it for it in (scikit_learn, scikit_learn_small, xgboost, numba, pytorch)}


def digest(result: Any) -> str:
    return hashlib.sha256(result.tobytes()).hexdigest()


def on_stock(name: str) -> Any:
    return digest(WORKLOADS[name]()())


def in_block(name: str) -> Any:
    import gomp_rs

    work = WORKLOADS[name]()
    with gomp_rs.profile() as profile:
        result = work()
    print(profile, file=sys.stderr)
    return digest(result), profile.report


def in_pairs(name: str) -> Any:
    """Gives the times without and with recording. The latter includes the block's start and end."""
    import gomp_rs

    def timed(is_recorded: bool) -> float:
        start = time.perf_counter()
        if is_recorded:
            with gomp_rs.profile():
                work()
        else:
            work()
        return time.perf_counter() - start

    work = WORKLOADS[name]()
    work()
    orders = ([at % 2 == 0, at % 2 == 1] for at in range(PAIRS))
    pairs = [{it: timed(it) for it in order} for order in orders]
    return [[pair[False], pair[True]] for pair in pairs]


def import_seconds(_: str) -> Any:
    code = "import time; t = time.perf_counter(); import gomp_rs; print(time.perf_counter() - t)"
    return [float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(21)]


STEPS = {it.__name__: it for it in (on_stock, in_block, in_pairs, import_seconds)}


def run(step: Callable[[str], Any], name: str, *launcher: str) -> Any:
    command = [*launcher, sys.executable, os.path.abspath(__file__), step.__name__, name]
    return json.loads(subprocess.check_output(command, timeout=600))


def check_report(name: str, report: dict[str, Any]) -> None:
    regions = [it for it in report["sites"] if it["kind"] == "region" and it["count"]]
    strays = [it["name"] for it in regions if it["file"] != os.path.abspath(__file__)]
    assert regions and not strays, f"{name} has regions without a line of this script: {strays}"
    assert report["finished"] and "__pyx_p" not in json.dumps(report["sites"])
    assert name != "pytorch" or len(report["processes"]) == 3, report["processes"]


def check(name: str) -> None:
    expected = run(on_stock, name)
    result, report = run(in_block, name)
    assert result == expected, f"{name} has another result in a block"
    check_report(name, report)
    with tempfile.TemporaryDirectory() as folder:
        gomprof, trace = os.path.join(sys.prefix, "bin/gomprof"), os.path.join(folder, "trace")
        assert run(on_stock, name, gomprof, "run", "-o", trace, "--") == expected
        check_report(
            name, json.loads(subprocess.check_output([gomprof, "report", "--json", trace]))
        )
    print(f"{name}: {report['region_count']} regions with this script's lines, and stock's result")


def benchmark(name: str) -> None:
    if name == "import":
        return print(f"import gomp_rs: {statistics.median(run(import_seconds, name)) * 1e3:.1f} ms")
    pairs = run(in_pairs, name)
    added = statistics.quantiles((after / before - 1 for before, after in pairs), n=4)
    seconds = statistics.median(before for before, _ in pairs)
    print(f"{name}: {seconds:.2f} s, {added[1]:+.1%} (quartiles {added[0]:+.1%}, {added[2]:+.1%})")


if __name__ == "__main__":
    action, *names = sys.argv[1:] or [""]
    if action in STEPS:
        print(json.dumps(STEPS[action](*names)))
    elif action == "check":
        for name in names or WORKLOADS:
            check(name)
    elif action == "benchmark":
        for name in names or ["import", *WORKLOADS]:
            benchmark(name)
    else:
        sys.exit(__doc__)
