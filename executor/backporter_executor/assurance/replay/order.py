"""Edited statements that the result has in another order or block than upstream.

For example:

    upstream               the result
    + if (n > max)           copy(p, n);
    +     return;          + if (n > max)       comes after `copy(p, n);`, and before it upstream
      copy(p, n);          +     return;
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice, pairwise

from backporter_executor.assurance import thresholds
from backporter_executor.assurance.replay.account import Account, Revision
from backporter_executor.assurance.replay.blocks import block_contrast, block_head
from backporter_executor.assurance.replay.correspondence import Correspondence, is_like
from backporter_executor.assurance.replay.wording import Difference
from backporter_executor.base.finding_codes import Rank
from backporter_executor.semantics.sections import SectionStatement


def misplacements(account: Account) -> Iterator[Difference]:
    """Of statements that are misplaced alike, in a row or in one block, only the first."""
    order, last, blocks = _Order(account), (-2, ""), set()
    for theirs, ours in order.edited:
        if found := order.other_block(theirs, ours) or order.crossing(theirs, ours):
            heads = account.theirs.parents[theirs], account.ours.parents[ours]
            if last != (ours - 1, found.code) and (found.code, heads) not in blocks:
                yield found
            last = ours, found.code
            blocks.add((found.code, heads))
    yield from order.late_checks()


class _Order:
    def __init__(self, account: Account) -> None:
        self.account, self.theirs, self.ours = account, account.theirs, account.ours
        their_come, our_come = set(self.theirs.come), set(self.ours.come)
        # Of two statements that are both common, as `return -1` is, the pairing may be chance.
        self.pairs = {
            i: k
            for i, k in account.counterparts.items()
            if (i in their_come and k in our_come) or self._is_unique(i, k)
        }
        self.edited = sorted(
            ((i, k) for i, k in self.pairs.items() if i in their_come or k in our_come),
            key=lambda pair: pair[1],
        )
        self.is_in_order = all(a < b for (_, a), (_, b) in pairwise(sorted(self.pairs.items())))
        self.upstream_of = {k: i for i, k in self.pairs.items()}
        self.crossed: set[int] = set()

    @cached_property
    def _shared(self) -> set[int]:
        """The result's statements that upstream has too, or has in other words at their place."""
        alike = Correspondence(self.theirs.new, self.ours.new).partner
        return {*self.account.counterparts.values(), *alike.values()}

    def _is_unique(self, i: int, k: int) -> bool:
        theirs, ours = self.theirs, self.ours
        return theirs.new_counts[theirs.new[i].words] == ours.new_counts[ours.new[k].words] == 1

    def other_block(self, i: int, k: int) -> Difference | None:
        account, item = self.account, self.ours.new[k]
        theirs, ours = self.theirs.parents[i], self.ours.parents[k]
        if theirs in account.missing or ours in account.extra:  # that is the finding
            return None
        sides = [
            (side.new, block_head(side.new, side.parents, head))
            for side, head in ((self.theirs, theirs), (self.ours, ours))
        ]
        heads = [None if head is None else items[head] for items, head in sides]
        if heads[0] is heads[1] or account.counterparts.get(theirs) == ours:
            return None
        is_shared = heads[0] is not None and theirs in self.pairs
        if heads[0] and heads[1] and not is_shared and is_like(heads[0], heads[1]):
            return None
        contrast = block_contrast(*sides)
        text = f"{item.quoted} is {contrast}"
        # Where the result has upstream's block and the statement is outside it, no drift is why.
        is_chosen = is_shared or (heads[0] is None and ours in self.pairs.values())
        rank = Rank.CHECK if is_chosen else Rank.PLACE
        return Difference(
            "OTHER_BLOCK", rank, text, item.line, (self.theirs.new[i],), f"it is {contrast}"
        )

    def crossing(self, i: int, k: int) -> Difference | None:
        if self.is_in_order or k in self.crossed:
            return None
        item, reach = self.ours.new[k], thresholds.CROSSING_REACH
        near = {self.pairs[j] for j in range(i - reach, i + reach) if j in self.pairs}
        crossed = [
            other
            for other in sorted(near.union(range(k - reach, k + reach)) & self.upstream_of.keys())
            if (self.upstream_of[other] < i) != (other < k)
        ]
        if not crossed:
            return None
        related = [other for other in crossed if _bear_on(item, self.ours.new[other])]
        other = (related or crossed)[0]
        self.crossed.update(crossed)
        here, there = ("after", "before") if other < k else ("before", "after")
        text = f"{item.quoted} comes {here} {self.ours.new[other].quoted}, and {there} it upstream"
        is_check = "condition" in (item.kind, self.ours.new[other].kind)
        rank = Rank.PLACE if not related else Rank.CHECK if is_check else Rank.EDIT
        return Difference("MOVED_EDIT", rank, text, item.line, (self.theirs.new[i],))

    def late_checks(self) -> Iterator[Difference]:
        """New guards that follow a use of what they test, in a statement that upstream lacks."""
        items = self.ours.new
        for k in self.ours.come:
            check = items[k]
            if not self.ours.added[check.words] or not _is_guard(self.ours, k):
                continue
            above = (j for j in reversed(range(k)) if items[j].depth <= check.depth)
            for j in islice(above, thresholds.REORDERED_REACH):
                tested = check.variables & items[j].names
                if items[j].depth < check.depth or _may_set(items[j], check.names):
                    break
                if tested and _hands_on(items[j]) and j not in self._shared:
                    text = f"{check.quoted} comes after {items[j].quoted}, which uses {min(tested)}"
                    about = (self.theirs.new[self.upstream_of[k]],) if k in self.upstream_of else ()
                    yield Difference("MOVED_EDIT", Rank.CHECK, text, check.line, about)
                    break


def _bear_on(one: SectionStatement, other: SectionStatement) -> bool:
    return bool(one.depth and (one.variables & other.names or other.variables & one.names))


def _is_guard(revision: Revision, index: int) -> bool:
    """A condition whose block leaves."""
    items = revision.new
    if items[index].kind != "condition":
        return False
    for inner in items[index + 1 :]:
        if inner.depth <= items[index].depth or inner.kind == "exit":
            return inner.depth > items[index].depth
    return False


def _hands_on(item: SectionStatement) -> bool:
    return item.kind == "plain" and not {"(", "[", "->"}.isdisjoint(item.words)


def _may_set(item: SectionStatement, names: set[str]) -> bool:
    """A check has to follow the statement that gives it its value."""
    words = item.words
    assigns = next((n for n, word in enumerate(words) if word in ("=", ":=")), 0)
    target = words[:assigns] if "[" not in words[:assigns] else ()
    handed = {name for mark, name in pairwise(words) if mark == "&"}
    return not names.isdisjoint({*target[-1:], *(target if "," in target else ()), *handed})
