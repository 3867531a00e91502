"""Names stretches of the program."""

from __future__ import annotations

import sys
import threading
from contextlib import ContextDecorator

from . import _runtime


class _Open(threading.local):
    def __init__(self) -> None:
        self.spans: list[span] = []


_open = _Open()


class span(ContextDecorator):
    """Names the calling thread's code in a `with` statement, or in a function that it decorates.

    Reports give that name to the regions and the serial code within.
    """

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f'span needs a name, as in span("load"), and got {name!r}')
        caller = sys._getframe(1)
        self._id = _runtime.name_id(name)
        self._place = (caller.f_code.co_filename, caller.f_code.co_name, caller.f_lineno)

    def __enter__(self) -> None:
        _open.spans.append(self)
        _runtime.begin_span(self._id, *self._place)

    def __exit__(self, *_: object) -> None:
        spans = _open.spans
        # Generators and coroutines may leave theirs in any order, or on another thread.
        if self in spans:
            del spans[-1 - spans[::-1].index(self)]
            _runtime.end_span(self._id, spans[-1]._id if spans else 0)
