"""The starts of processes. They are outside `gomp_rs`, since importing that loads the runtime."""

from __future__ import annotations

import os
import sys


def gomprof() -> None:
    """Becomes gomprof, in the state that this process was started in."""
    import signal

    # Python ignores these and may set LC_CTYPE, and the program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    with open("/proc/self/environ", "rb") as file:
        if not any(it.startswith(b"LC_CTYPE=") for it in file.read().split(b"\0")):
            os.environ.pop("LC_CTYPE", None)
    path = os.path.join(os.path.dirname(__file__), "gomp_rs", "bin", "gomprof")
    os.execv(path, ["gomprof", *sys.argv[1:]])


def worker() -> None:
    """Puts a new interpreter on the runtime, if one that has imported `gomp_rs` started it.

    A pool's worker may load its libraries without ever running the script's imports.
    """
    try:
        import gomp_rs  # noqa: F401
    except ImportError:
        # It has a runtime already, and runs on that unrecorded.
        pass
