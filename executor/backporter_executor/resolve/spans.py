"""Stretches of sequences, and where two sequences differ."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeVar

from backporter_executor.syntax.align import align, gaps

T = TypeVar("T")


class Edit(NamedTuple):
    removed: range  # of the old sequence
    added: range  # of the new one


def differences(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Edit]:
    return [Edit(*gap) for gap in gaps(align(old, new), len(old), len(new))]


def cut(items: Sequence[T], span: range) -> Sequence[T]:
    return items[span.start : span.stop]


def common_start(left: Sequence[object], right: Sequence[object]) -> int:
    unequal = (n for n, (a, b) in enumerate(zip(left, right, strict=False)) if a != b)
    return next(unequal, min(len(left), len(right)))


def overlap(a: range, b: range) -> bool:
    return a.start < b.stop and b.start < a.stop
