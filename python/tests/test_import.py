"""`import gomp_rs`, and the `gomprof` command of the wheel."""

import shutil
from pathlib import Path

import pytest
from support import Python


@pytest.mark.every_version
def test_the_import_puts_later_libraries_on_the_runtime(python: Python) -> None:
    source = """
        import gomp_rs, os
        from importlib.metadata import version
        with gomp_rs.span("set-up"):
            os.environ["OMP_NUM_THREADS"] = "5"
            import kernels
        assert gomp_rs.__version__ == version("gomp-rs") and "LD_PRELOAD" not in os.environ
        show([kernels.runtime(), kernels.spin()])
    """
    assert python.run(source) == ["libgomp_rs.so", 5]


def test_installing_changes_no_other_program(python: Python) -> None:
    assert python.run("\nimport kernels; show(kernels.runtime())") == "libgomp.so.1"


@pytest.mark.parametrize("name", ["libgomp.so.1", "libgomp-a34b3233.so.1.0.0"])
def test_a_late_import_says_what_to_do_and_changes_nothing(python: Python, name: str) -> None:
    stock = Path(python.command("gcc", "-print-file-name=libgomp.so.1").strip())
    shutil.copy(stock, python.folder / name)
    message, is_unchanged, threads = python.run(f"""
        import ctypes, os
        ctypes.CDLL("./{name}")
        state = lambda: (dict(os.environ), os.listdir("/proc/self/fd"))
        before = state()
        try:
            import gomp_rs
        except ImportError as error:
            import kernels
            is_loaded = "libgomp_rs" in open("/proc/self/maps").read()
            show([str(error), state() == before and not is_loaded, kernels.spin()])
    """)
    assert name in message and "Put `import gomp_rs` before" in message
    assert (is_unchanged, threads) == (True, 3)


def test_under_a_preload_the_import_may_come_late(python: Python) -> None:
    source = """
        import kernels
        kernels.spin()
        import gomp_rs
        with gomp_rs.profile() as p:
            kernels.spin()  # inside
        show(p.report)
    """
    assert python.regions(python.run(source, "gomprof", "exec", "--")) == {"inside": 1}


def test_the_command_hands_on_no_state_of_pythons(python: Python) -> None:
    for name in "LANG", "LC_ALL", "LC_CTYPE":
        python.variables.pop(name, None)
    shell = ["sh", "-c", "grep SigIgn /proc/self/status; echo $LC_CTYPE $GOMP_RS_LEADER"]
    assert python.command("gomprof", "exec", "--", *shell) == python.command(*shell)
