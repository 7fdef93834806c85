"""Matching two sequences in near-linear time, by patience: what is unique is matched first."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple, TypeVar

Pair = tuple[int, int]

_MAX_CELLS = 40_000  # past this, a stretch with nothing unique in it stays unmatched
_MAX_ROUNDS = 12


def align(a: Sequence[Hashable], b: Sequence[Hashable]) -> list[Pair]:
    """Rising pairs `(i, j)` with `a[i] == b[j]`."""
    if a == b:
        return [(n, n) for n in range(len(a))]
    pairs: list[Pair] = []
    work = [(range(len(a)), range(len(b)), 0)]
    while work:
        left, right, rounds = work.pop()
        if not left or not right:
            continue
        part_a, part_b = a[left.start : left.stop], b[right.start : right.stop]
        found = _unique_pairs(part_a, part_b) if rounds < _MAX_ROUNDS else []
        if found:
            work += [
                (left[x.start : x.stop], right[y.start : y.stop], rounds + 1)
                for x, y in gaps(found, len(left), len(right))
            ]
        pairs += [(left[i], right[j]) for i, j in found or _repeated_pairs(part_a, part_b)]
    return sorted(pairs)


def gaps(pairs: Sequence[Pair], length_a: int, length_b: int) -> Iterator[tuple[range, range]]:
    """What lies between the pairs, on each side."""
    start_a = start_b = 0
    for i, j in (*pairs, (length_a, length_b)):
        if i > start_a or j > start_b:
            yield range(start_a, i), range(start_b, j)
        start_a, start_b = i + 1, j + 1


def _unique_pairs(a: Sequence[Hashable], b: Sequence[Hashable]) -> list[Pair]:
    """The longest rising run of the elements that each side has once."""
    count_a, count_b = Counter(a), Counter(b)
    in_b = {each: j for j, each in enumerate(b) if count_b[each] == count_a[each] == 1}
    unique = [(i, j) for i, j in enumerate(map(in_b.get, a)) if j is not None]
    if [j for _, j in unique] == [*in_b.values()]:  # nothing has moved, as is usual
        return unique
    ends: list[int] = []
    lasts: list[Pair] = []
    previous: dict[Pair, Pair | None] = {}
    for i, j in unique:
        length = bisect_left(ends, j)
        previous[i, j] = lasts[length - 1] if length else None
        ends[length : length + 1], lasts[length : length + 1] = [j], [(i, j)]
    run, pair = [], lasts[-1] if lasts else None
    while pair:
        run.append(pair)
        pair = previous[pair]
    return run[::-1]


def _repeated_pairs(a: Sequence[Hashable], b: Sequence[Hashable]) -> list[Pair]:
    head, tail = common_ends(list(a), list(b))
    pairs = [(n, n) for n in range(head)]
    rest_a, rest_b = a[head : len(a) - tail], b[head : len(b) - tail]
    if 0 < len(rest_a) * len(rest_b) <= _MAX_CELLS:
        for i, j, size in SequenceMatcher(None, rest_a, rest_b, False).get_matching_blocks():
            pairs += [(head + i + n, head + j + n) for n in range(size)]
    return pairs + [(len(a) - n, len(b) - n) for n in range(tail, 0, -1)]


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


def tightened(
    edits: Sequence[Edit], old: Sequence[Hashable], new: Sequence[Hashable]
) -> list[Edit]:
    """`edits`, with each two that are close compared again by themselves, if that changes less.

    Patience trusts a line that the file has once over ten that a twin function has too. Where that
    line moves past those ten, it reports that the ten have moved.
    """

    def size(some: Sequence[Edit]) -> int:
        return sum(len(span) for edit in some for span in edit)

    result: list[Edit] = []
    for edit in edits:
        pair = [*result[-1:], edit]
        if result and edit.removed.start - pair[0].removed.stop < min(size(pair[:1]), size([edit])):
            a, b = (range(x.start, y.stop) for x, y in zip(*pair, strict=True))
            again = [
                Edit(a[x.start : x.stop], b[y.start : y.stop])
                for x, y in differences(cut(old, a), cut(new, b))
            ]
            pair = min(pair, again, key=size)
        result[-1:] = pair
    return result


def cut(items: Sequence[T], span: range) -> Sequence[T]:
    return items[span.start : span.stop]


def overlap(a: range, b: range) -> bool:
    return a.start < b.stop and b.start < a.stop


def common_start(left: Sequence[object], right: Sequence[object]) -> int:
    """The length of the start that both have. They must be of one type, such as two lists.

    Whole slices are compared, half as long each time, which is quick on a file of any size.
    """
    same, limit = 0, min(len(left), len(right))
    while same < limit:
        middle = (same + limit + 1) // 2
        if left[same:middle] == right[same:middle]:
            same = middle
        else:
            limit = middle - 1
    return same


def common_ends(first: Sequence[object], *others: Sequence[object]) -> tuple[int, int]:
    """The lengths of the start that all have, and of the end that they all have after it."""
    head = min(common_start(first, other) for other in others)
    return head, min(common_start(first[head:][::-1], other[head:][::-1]) for other in others)
