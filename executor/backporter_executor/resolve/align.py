"""What two sequences have in common, in near linear time."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple, TypeVar

T = TypeVar("T")
Pair = tuple[int, int]
_SMALL = 40_000  # cells; difflib, which is quadratic or worse, gets no more
_RUN_LENGTHS = (1, 3, 8)
_MAX_DEPTH = 24


class Gap(NamedTuple):
    """A stretch of each sequence in which nothing is paired."""

    left: range
    right: range


def pairs(left: Sequence[Hashable], right: Sequence[Hashable], depth: int = 0) -> list[Pair]:
    """Indexes of equal items, rising on both sides. What is unique on both is paired first."""
    head = common_start(left, right)
    tail = common_start(left[head:][::-1], right[head:][::-1])
    inner = _inner_pairs(left[head : len(left) - tail], right[head : len(right) - tail], depth)
    return [
        *((n, n) for n in range(head)),
        *((i + head, j + head) for i, j in inner),
        *((len(left) - n, len(right) - n) for n in range(tail, 0, -1)),
    ]


def gaps(paired: Sequence[Pair], left_size: int, right_size: int) -> Iterator[Gap]:
    left = right = 0
    for i, j in (*paired, (left_size, right_size)):
        if i > left or j > right:
            yield Gap(range(left, i), range(right, j))
        left, right = i + 1, j + 1


def differences(left: Sequence[Hashable], right: Sequence[Hashable]) -> list[Gap]:
    return list(gaps(pairs(left, right), len(left), len(right)))


def common_start(left: Sequence[object], right: Sequence[object]) -> int:
    unequal = (n for n, (a, b) in enumerate(zip(left, right, strict=False)) if a != b)
    return next(unequal, min(len(left), len(right)))


def cut(items: Sequence[T], span: range) -> Sequence[T]:
    return items[span.start : span.stop]


def _inner_pairs(left: Sequence[Hashable], right: Sequence[Hashable], depth: int) -> list[Pair]:
    if not left or not right:
        return []
    if len(left) * len(right) <= _SMALL:
        blocks = SequenceMatcher(None, left, right, autojunk=False).get_matching_blocks()
        return [(i + n, j + n) for i, j, size in blocks for n in range(size)]
    found = (_anchors(left, right, length) for length in _RUN_LENGTHS if depth < _MAX_DEPTH)
    anchors = next(filter(None, found), [])
    paired = list(anchors)
    for a, b in gaps(anchors, len(left), len(right)) if anchors else ():
        paired += [(a[i], b[j]) for i, j in pairs(cut(left, a), cut(right, b), depth + 1)]
    return sorted(paired)


def _anchors(left: Sequence[Hashable], right: Sequence[Hashable], length: int) -> list[Pair]:
    """The longest rising chain of the runs that each side has once."""
    theirs = _unique_runs(right, length)
    shared = [(i, theirs[run]) for run, i in _unique_runs(left, length).items() if run in theirs]
    ends: list[int] = []
    lengths = []
    for _, j in shared:
        lengths.append(size := bisect_left(ends, j))
        ends[size : size + 1] = [j]
    chain: list[Pair] = []
    for pair, size in zip(reversed(shared), reversed(lengths), strict=True):
        if size == len(ends) - 1 - len(chain):
            chain.append(pair)
    return chain[::-1]


def _unique_runs(items: Sequence[Hashable], length: int) -> dict[Hashable, int]:
    runs = list(zip(*(islice(items, n, None) for n in range(length)), strict=False))
    counts = Counter(runs)
    return {run: index for index, run in enumerate(runs) if counts[run] == 1}
