"""The statements that are tied to an edit, the nearest first.

    at &= w->size - 1;       the edit
    w->size = size;          2 steps away, if 4 statements have the field `size`
    size = max(want, 16);    3 steps away, if 2 statements have that function's local `size`

A tie counts as one step more each time that the statements which have it double. So the walk
follows a rare name far before it takes one step along a common one.
"""

import heapq
import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from backporter_executor.semantics import thresholds
from backporter_executor.semantics.passages import Line
from backporter_executor.semantics.ties import Tie, Ties


class Way(NamedTuple):
    edit: Line
    ties: tuple[Tie, ...] = ()
    steps: float = 0


def walk_outward(ties: Ties, edits: Sequence[Line]) -> Iterator[tuple[Line, Way]]:
    queue: list[tuple[float, int, Way]] = []
    followed: set[Hashable] = set()
    order, seen = count(), set(edits)

    def extend(way: Way, onward: Iterable[Tie]) -> None:
        for tie in (each for each in onward if each.size <= thresholds.WIDEST_TIE):
            steps = way.steps + math.log2(max(tie.size, 2))
            if steps <= thresholds.FURTHEST_STEPS:
                heapq.heappush(queue, (steps, next(order), Way(way.edit, (*way.ties, tie), steps)))

    for edit in edits:
        extend(Way(edit), ties.of_edit(edit))
    while queue:
        way = heapq.heappop(queue)[-1]
        tie = way.ties[-1]
        if tie[:3] in followed:
            continue
        followed.add(tie[:3])
        found = [each for each in dict.fromkeys(tie.lines) if each not in seen]
        seen.update(found)
        yield from ((line, way) for line in found)
        for line in found if way.steps + 1 <= thresholds.FURTHEST_STEPS else ():
            # The other statements of a block have only their head in common.
            extend(way, (x for x in ties.of(line) if (tie.kind, x.kind) != ("head", "block")))
