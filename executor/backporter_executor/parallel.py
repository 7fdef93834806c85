"""Overlapping work that mostly waits for child processes."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Value = TypeVar("Value")


def together(calls: Iterable[Callable[[], Value]]) -> list[Value]:
    """Each call's result, in order. All have ended when this returns or raises."""
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(lambda call: call(), calls))


@contextlib.contextmanager
def meanwhile(call: Callable[[], Value]) -> Iterator[Future[Value]]:
    """Run `call` beside the block. Its failure is raised after the block."""
    with ThreadPoolExecutor(1) as pool:
        yield (future := pool.submit(call))
    future.result()
