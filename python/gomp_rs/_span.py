"""Names stretches of the program."""

from __future__ import annotations

import sys
import threading

from . import _runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    Function = TypeVar("Function", bound=Callable[..., Any])


class _Open(threading.local):
    def __init__(self) -> None:
        self.spans: list[span] = []


_open = _Open()


class span:
    """Names the calling thread's code in a `with` statement, or in a function that it decorates.

    Reports give that name to the regions and the serial code within.
    """

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f'span needs a name, as in span("load"), and got {name!r}')
        caller = sys._getframe(1)
        self._name, self._id = name, _runtime.name_id(name)
        self._place = (caller.f_code.co_filename, caller.f_code.co_name, caller.f_lineno)

    def __reduce__(self) -> tuple[Any, ...]:
        # Each process numbers the names for itself.
        return span, (self._name,), {"_place": self._place}

    def __call__(self, function: Function) -> Function:
        from ._decorating import decorate

        return decorate(function, self)

    def __enter__(self) -> None:
        _open.spans.append(self)
        _runtime.begin_span(self._id, *self._place)

    def __exit__(self, *_: object) -> None:
        spans = _open.spans
        # Generators and coroutines may leave theirs in any order, or on another thread.
        if self in spans:
            del spans[-1 - spans[::-1].index(self)]
            _runtime.end_span(self._id, spans[-1]._id if spans else 0)
