"""Stretches of sequences, and where two sequences differ."""

from collections.abc import Hashable, Sequence
from itertools import compress, count
from operator import ne
from typing import NamedTuple, TypeVar

from backporter_executor.syntax.align import align, gaps

T = TypeVar("T")


class Edit(NamedTuple):
    removed: range  # of the old sequence
    added: range  # of the new one


def differences(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Edit]:
    return [Edit(*gap) for gap in gaps(align(old, new), len(old), len(new))]


def inner_differences(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Edit]:
    """As Git finds them: the start and the end that both have take no part in the matching."""
    head, tail = common_ends(old, new)
    sides = [range(head, len(side) - tail) for side in (old, new)]
    found = differences(cut(old, sides[0]), cut(new, sides[1]))
    return [Edit(*(range(head + span.start, head + span.stop) for span in edit)) for edit in found]


def cut(items: Sequence[T], span: range) -> Sequence[T]:
    return items[span.start : span.stop]


def common_start(left: Sequence[object], right: Sequence[object]) -> int:
    return next(compress(count(), map(ne, left, right)), min(len(left), len(right)))


def common_ends(first: Sequence[object], *others: Sequence[object]) -> tuple[int, int]:
    """The lengths of the start that all have, and of the end that they all have after it."""
    head = min(common_start(first, other) for other in others)
    return head, min(common_start(first[head:][::-1], other[head:][::-1]) for other in others)


def overlap(a: range, b: range) -> bool:
    return a.start < b.stop and b.start < a.stop
