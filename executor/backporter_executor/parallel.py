"""Overlapping work that mostly waits for child processes."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Value = TypeVar("Value")


def together(calls: Iterable[Callable[[], Value]]) -> list[Value]:
    """Each call's result, in order. All have ended when this returns or raises."""
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(lambda call: call(), calls))
