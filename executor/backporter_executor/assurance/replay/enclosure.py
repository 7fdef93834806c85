"""Whether a place in the stable section lies in the blocks and #if branches that an edit does.

For example:

    upstream                 stable
    if (open) {              if (open) {
        while (n) {              + check(n);      another block: only upstream has the loop
            + check(n);
"""

from collections.abc import Sequence
from itertools import filterfalse, zip_longest

from backporter_executor.assurance.replay.blocks import (
    block_contrast,
    branch_contrast,
    open_at,
    sibling_before,
)
from backporter_executor.assurance.replay.correspondence import Correspondence, same_conditions
from backporter_executor.base.sequences import cut
from backporter_executor.semantics.functions import parents_of
from backporter_executor.semantics.sections import SectionStatement
from backporter_executor.syntax.model import Words

Items = Sequence[SectionStatement]


class Enclosure:
    """An edit is what it removes of upstream's section, and what it adds. `span` is its place."""

    def __init__(self, match: Correspondence) -> None:
        self.match, self.old, self.stable = match, match.upstream, match.stable
        self.old_parents, self.stable_parents = parents_of(self.old), parents_of(self.stable)

    def shift(self, removed: range, added: Items, span: range) -> int | None:
        """How much deeper the edit lies at `span`, or None if that is not in the same block."""
        edited = *cut(self.old, removed), *added
        if not same_conditions(edited[0].language, *self._branches(removed, span)):
            return None
        depth, theirs = min(item.depth for item in edited), self._heads_around(removed, edited)
        if not all(map(self._is_same_block, theirs)):
            return None
        heads = [self.match.partner[head] for head in theirs]
        ours = list(open_at(self.stable_parents, span.start))
        if heads != ours[len(ours) - len(heads) :]:
            return None
        shift = self.stable[heads[0]].depth - self.old[theirs[0]].depth if heads else 0
        # What follows may lie inside the edit's last block, but then it must do so on both sides.
        inside = max(_depth(self.old, removed.stop) - depth, 0)
        return shift if inside == max(_depth(self.stable, span.stop) - depth - shift, 0) else None

    def contrast(self, removed: range, added: Items, span: range) -> str:
        """It names the outermost blocks that differ, since those inside them then differ too."""
        edited, branches = (*cut(self.old, removed), *added), self._branches(removed, span)
        if not same_conditions(edited[0].language, *branches):
            return branch_contrast(*branches)
        theirs = self._heads_around(removed, edited)[::-1]
        if span:
            ours = list(open_at(self.stable_parents, span.start + 1))[:0:-1]
            for i, j in zip_longest(theirs, ours):
                if i is None or self.match.partner.get(i) != j or not self._is_same_block(i):
                    return f"it is {block_contrast((self.old, i), (self.stable, j))}"
        elif (i := next(filterfalse(self._is_same_block, theirs), None)) is not None:
            return f"upstream has it under {self.old[i].quoted}, which differs here"
        return "the block that it is in differs here"

    def _branches(self, removed: range, span: range) -> tuple[Words, Words]:
        return _conditions(self.old, removed.start), _conditions(self.stable, span.start)

    def _heads_around(self, removed: range, edited: Items) -> list[int]:
        """Upstream's, the innermost first."""
        depth = min(item.depth for item in edited)
        return [i for i in open_at(self.old_parents, removed.start) if self.old[i].depth < depth]

    def _is_same_block(self, head: int) -> bool:
        """An `else` means what the `if` before it does."""
        if not self.match.is_same_head(head):
            return False
        if self.old[head].kind != "else":
            return True
        theirs = sibling_before(self.old, self.old_parents, head)
        ours = sibling_before(self.stable, self.stable_parents, self.match.partner[head])
        return self.match.partner.get(theirs) == ours and self.match.is_same_head(theirs)


def _depth(items: Items, index: int) -> int:
    return items[index].depth if index < len(items) else 0


def _conditions(items: Items, position: int) -> tuple[str, ...]:
    return items[position].conditions if position < len(items) else ()
