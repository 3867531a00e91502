"""Installs the wheel into a fresh environment for each interpreter. See scripts/test-wheel."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import Python, build_library

INTERPRETERS = os.environ.get("TEST_PYTHONS", "").split() or [sys.executable]


def install(interpreter: str, factory: pytest.TempPathFactory) -> Path:
    environment = factory.mktemp("env") / "with space"
    subprocess.run([interpreter, "-m", "venv", "--without-pip", environment], check=True)
    pip = [sys.executable, "-m", "pip", "--python", str(environment / "bin/python")]
    subprocess.run([*pip, "install", "-q", "--no-index", os.environ["TEST_WHEEL"]], check=True)
    packages = next(environment.glob("lib/python*/site-packages"))
    shutil.copy(Path(__file__).with_name("kernels.py"), packages)
    build_library("kernels.c", packages / "libkernels.so")
    return environment


@pytest.fixture(scope="session")
def environments() -> dict[str, Path]:
    return {}


@pytest.fixture
def python(
    request: pytest.FixtureRequest,
    environments: dict[str, Path],
    tmp_path_factory: pytest.TempPathFactory,
    tmp_path: Path,
) -> Python:
    """The first interpreter, or each in turn for a test with the mark `every_version`."""
    interpreter = getattr(request, "param", INTERPRETERS[0])
    if interpreter not in environments:
        environments[interpreter] = install(interpreter, tmp_path_factory)
    return Python(environments[interpreter], tmp_path)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "every_version: runs on each of TEST_PYTHONS")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if metafunc.definition.get_closest_marker("every_version"):
        metafunc.parametrize("python", INTERPRETERS, indirect=True)
