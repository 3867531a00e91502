"""Runs a function within a context. One that is suspended meanwhile leaves it for that time."""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


@types.coroutine
def _in_steps(body: Any, context: AbstractContextManager[None]) -> Generator[Any, Any, Any]:
    """As `yield from body` or `await body`."""
    resume, value = body.send, None
    while True:
        try:
            with context:
                item = resume(value)
        except StopIteration as stop:
            return stop.value
        try:
            resume, value = body.send, (yield item)
        except BaseException as error:
            resume, value = body.throw, error


def decorate(function: Function, context: AbstractContextManager[None]) -> Function:
    def plain(*arguments: Any, **keywords: Any) -> Any:
        with context:
            return function(*arguments, **keywords)

    def generator(*arguments: Any, **keywords: Any) -> Any:
        return (yield from _in_steps(function(*arguments, **keywords), context))

    async def coroutine(*arguments: Any, **keywords: Any) -> Any:
        return await _in_steps(function(*arguments, **keywords), context)

    if inspect.isasyncgenfunction(function):
        raise TypeError("a span cannot decorate an asynchronous generator: use `with` inside it")
    wrapper: Callable[..., Any] = plain
    if inspect.isgeneratorfunction(function):
        wrapper = generator
    elif inspect.iscoroutinefunction(function):
        wrapper = coroutine
    return cast(Function, functools.wraps(function)(wrapper))
