"""Every statement that upstream's fix or the result adds or removes, set against the other's.

    upstream             the result
    - copy(p, n);        - copy(q, n);         removed on both sides, though worded otherwise
    + if (n >= max)      + if (n > max)        changed
    + n = 0;                                   missing
                         - prepare(q);         lost

This needs no sure place for the edit, so it still tells a right adaptation from a wrong one where
the replay has given up.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from backporter_executor.assurance import thresholds
from backporter_executor.assurance.replay.correspondence import Correspondence, likeness
from backporter_executor.base.sequences import align, differences
from backporter_executor.semantics.functions import parents_of
from backporter_executor.semantics.sections import SectionStatement, comparison_keys
from backporter_executor.syntax.model import Words

Items = Sequence[SectionStatement]

_MAX_COMPARISONS = 10_000  # of statements, each with each; past it none are paired by likeness


class Revision:
    """One section before and after a change. A statement that moves is both gone and come."""

    def __init__(self, old: Items, new: Items) -> None:
        self.old, self.new = old, new
        self.edits = differences(comparison_keys(old), comparison_keys(new))
        self.gone = [index for edit in self.edits for index in edit.removed]
        self.come = [index for edit in self.edits for index in edit.added]
        self.old_counts, self.new_counts = (Counter(x.words for x in side) for side in (old, new))
        self.removed = self.old_counts - self.new_counts
        self.added = self.new_counts - self.old_counts

    @cached_property
    def parents(self) -> list[int]:
        """For each new statement, the head of its block, or -1."""
        return parents_of(self.new)

    def place_of(self, old_index: int) -> int:
        """Where among the new statements an old one stands, or would."""
        shift = 0
        for removed, added in self.edits:
            if old_index < removed.stop:
                return added.start if old_index in removed else old_index + shift
            shift = added.stop - removed.stop
        return old_index + shift


class Account:
    """Each list holds indexes, into the version that its comment names."""

    def __init__(self, theirs: Revision, ours: Revision) -> None:
        self.theirs, self.ours = theirs, ours
        self.counterparts = self._equal_counterparts()  # from upstream's new to the result
        lacking, surplus = theirs.new_counts - ours.new_counts, ours.new_counts - theirs.new_counts
        paired = set(self.counterparts.values())
        missing = _pick(
            theirs.new, theirs.come, (theirs.added - ours.added) & lacking, self.counterparts
        )
        extra = _pick(ours.new, ours.come, ours.added - theirs.added, paired)
        lost = _pick(ours.old, ours.gone, ours.removed - theirs.removed)
        unremoved = _pick(theirs.old, theirs.gone, theirs.removed - ours.removed)

        # From upstream's new to the result: added on both sides, in other words.
        self.changed = _pair_alike(theirs.new, missing, ours.new, extra)
        self.changed |= self._pair_by_place(
            _without(missing, self.changed), _without(extra, self.changed.values())
        )
        self.counterparts |= self.changed
        self.missing = _without(missing, self.changed)  # upstream's new
        extra = _without(extra, self.changed.values())

        # From upstream's old to the stable file: removed on both sides, in other words.
        self.replaced = _pair_alike(theirs.old, unremoved, ours.old, lost)
        lost = _without(lost, self.replaced.values())
        # From the stable file to the result: changed there alone.
        self.rewritten = _pair_alike(ours.old, lost, ours.new, extra)
        lost, unremoved = _without(lost, self.rewritten), _without(unremoved, self.replaced)
        # From upstream's old to the stable file: unlike, but the same new code takes their place.
        self.superseded = self._superseded(unremoved, lost)
        self.lost = _without(lost, self.superseded.values())  # the stable file
        self.extra = _without(extra, self.rewritten.values())  # the result
        # From upstream's old to the result: removed only upstream.
        self.staying = self._staying(_without(unremoved, self.superseded), surplus)

    def _superseded(self, unremoved: list[int], lost: list[int]) -> dict[int, int]:
        theirs, ours = self.theirs, self.ours
        removed_for = {k: edit.removed for edit in ours.edits for k in edit.added}
        pairs, rows, free = {}, set(unremoved), set(lost)
        for removed, added in theirs.edits:
            places = {j for i in added for j in removed_for.get(self.counterparts.get(i, -1), ())}
            for i in sorted(rows.intersection(removed)):
                if alike := [j for j in places & free if ours.old[j].kind == theirs.old[i].kind]:
                    pairs[i] = min(alike)
                    free.remove(pairs[i])
        return pairs

    def _equal_counterparts(self) -> dict[int, int]:
        """What both sides add is paired first: a new `return -1` is not some older one."""
        theirs, ours = self.theirs, self.ours
        found: dict[int, int] = {}
        everything = range(len(theirs.new)), range(len(ours.new))
        for left, right in ((theirs.come, ours.come), everything):
            rows, columns = _without(left, found), _without(right, found.values())
            words = [theirs.new[i].words for i in rows], [ours.new[k].words for k in columns]
            found |= {rows[i]: columns[k] for i, k in align(*words)}
        where = {item.words: index for index, item in enumerate(ours.new)}
        for index, item in enumerate(theirs.new):
            if theirs.new_counts[item.words] == ours.new_counts[item.words] == 1:
                found[index] = where[item.words]
        return found

    def _pair_by_place(self, missing: list[int], extra: list[int]) -> dict[int, int]:
        """Statements of one kind that follow the same statement, however little they share."""
        known = self.counterparts | self.changed
        pairs, free = {}, set(extra)
        for index in missing:
            place = known.get(index - 1, -2) + 1
            if place in free and self.theirs.new[index].kind == self.ours.new[place].kind:
                pairs[index] = known[index] = place
                free.remove(place)
        return pairs

    def _staying(self, unremoved: list[int], surplus: Counter[Words]) -> dict[int, int]:
        theirs, ours = self.theirs, self.ours
        partner = Correspondence(theirs.old, ours.old).partner if unremoved else {}
        found = {}
        for index in unremoved:
            words = ours.old[partner[index]].words if index in partner else theirs.old[index].words
            near = ours.place_of(partner.get(index, index))
            places = [k for k, item in enumerate(ours.new) if item.words == words]
            if surplus[words] and (words == theirs.old[index].words or not ours.removed[words]):
                found[index] = min((abs(k - near), k) for k in places)[1]
        return found


def _pick(
    items: Items, indexes: Iterable[int], wanted: Counter[Words], paired: Collection[int] = ()
) -> list[int]:
    """As many statements of each wording as `wanted` counts, at first those with no pair."""
    left, picked = wanted.copy(), []
    for index in sorted(indexes, key=paired.__contains__):
        if left[items[index].words]:
            left[items[index].words] -= 1
            picked.append(index)
    return sorted(picked)


def _without(indexes: Iterable[int], taken: Iterable[int]) -> list[int]:
    return sorted(set(indexes).difference(taken))


def _pair_alike(left: Items, rows: list[int], right: Items, columns: list[int]) -> dict[int, int]:
    if len(rows) * len(columns) > _MAX_COMPARISONS:
        return {}
    scored = sorted((-likeness(left[i], right[k]), i, k) for i in rows for k in columns)
    pairs: dict[int, int] = {}
    for score, i, k in scored:
        if -score >= thresholds.STATEMENT_SIMILARITY and i not in pairs and k not in pairs.values():
            pairs[i] = k
    return pairs
