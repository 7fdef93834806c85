"""What a stable section holds once upstream's edit is made in it, worked out afresh.

    upstream        stable         replay
    a();            a();           a();
    + check();      b();           check();
    b();            ours();        b();
                                   ours();

An edit is replayed only where it has exactly one place. The result of a merge, a rule or a model is
then right if it equals the replay, and its maker's account of it is not needed.
"""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from backporter_executor.assurance.replay.correspondence import Correspondence
from backporter_executor.assurance.replay.enclosure import Enclosure
from backporter_executor.assurance.replay.free_order import (
    are_independent,
    chosen_place,
    order_is_free,
)
from backporter_executor.assurance.replay.rewording import may_stand_for, merge_into
from backporter_executor.base.sequences import align, cut, gaps
from backporter_executor.semantics.effects import bare_call, is_report
from backporter_executor.semantics.functions import THROWS
from backporter_executor.semantics.sections import SectionStatement, comparison_keys


class StatementEdit(NamedTuple):
    removed: range  # in upstream's section before the fix
    added: Sequence[SectionStatement]

    @property
    def variables(self) -> set[str]:
        """Those that the added statements use."""
        return {name for item in self.added for name in item.variables}


class Doubt(NamedTuple):
    """Why a hunk has no sure place."""

    code: str
    item: SectionStatement  # upstream's
    reason: str
    line: int = 0  # of the stable file, near by


class ReplayedEdit(NamedTuple):
    edit: StatementEdit
    replaced: range  # in the stable section
    items: list[SectionStatement]
    was_there: bool = False  # the stable section already reads as the hunk would leave it


class Replay(Struct, frozen=True):
    items: list[SectionStatement]
    placed: list[ReplayedEdit]
    doubts: list[Doubt]
    match: Correspondence


def statement_edits(
    old: Sequence[SectionStatement], new: Sequence[SectionStatement]
) -> list[StatementEdit]:
    pairs = align(comparison_keys(old), comparison_keys(new))
    return [
        StatementEdit(gone, new[come.start : come.stop])
        for gone, come in gaps(pairs, len(old), len(new))
    ]


def replay(
    old: Sequence[SectionStatement],
    new: Sequence[SectionStatement],
    stable: Sequence[SectionStatement],
    result: Sequence[SectionStatement] = (),
) -> Replay:
    """`result` only chooses among places that are all as good."""
    replayer = Replayer(old, stable, result)
    items: list[SectionStatement] = []
    placed, doubts, done = [], [], 0
    for edit in statement_edits(old, new):
        outcome = replayer.place(edit)
        if isinstance(outcome, Doubt):
            doubts.append(outcome)
            continue
        if crossed := replayer.crossing(outcome):
            doubts.append(crossed)
        placed.append(outcome)
        items += [*stable[done : outcome.replaced.start], *outcome.items]
        done = outcome.replaced.stop
    return Replay([*items, *stable[done:]], placed, doubts, replayer.match)


class Replayer:
    def __init__(
        self,
        old: Sequence[SectionStatement],
        stable: Sequence[SectionStatement],
        result: Sequence[SectionStatement],
    ) -> None:
        self.old, self.stable, self.result = old, stable, result
        self.match = Correspondence(old, stable)
        self.is_function = any(item.is_body_mark for item in stable)
        self.enclosure = Enclosure(self.match)

    def place(self, edit: StatementEdit) -> ReplayedEdit | Doubt:
        gap = self.match.gap(edit.removed)
        outcome = self._already_made(edit, gap) or (
            self._replace(edit) if edit.removed else self._insert(edit, gap)
        )
        return (
            outcome._replace(line=self._line_above(gap)) if isinstance(outcome, Doubt) else outcome
        )

    def _line_above(self, span: range) -> int:
        return self.stable[max(span.start - 1, 0)].line if self.stable else 0

    def _already_made(self, edit: StatementEdit, gap: range) -> ReplayedEdit | None:
        if len(gap) != len(edit.added) or not self.match.has_neighbours(edit.removed):
            return None
        if not all(map(self.match.lacks, cut(self.old, edit.removed))):
            return None
        if (shift := self.enclosure.shift(*edit, gap)) is None:
            return None
        items = _shifted(edit.added, shift)
        is_there = comparison_keys(items) == comparison_keys(self.stable[gap.start : gap.stop])
        return ReplayedEdit(edit, gap, items, was_there=True) if is_there else None

    def _insert(self, edit: StatementEdit, gap: range) -> ReplayedEdit | Doubt:
        first = edit.added[0]
        shifts = {
            at: self.enclosure.shift(*edit, range(at, at)) for at in range(gap.start, gap.stop + 1)
        }
        places = {at: shift for at, shift in shifts.items() if shift is not None}
        if not places:
            return Doubt("OTHER_BLOCK", first, self.enclosure.contrast(*edit, gap[:0]))
        if self._precedes_reworded(edit, gap) and gap.start in places:
            return ReplayedEdit(edit, gap[:0], _shifted(edit.added, places[gap.start]))
        if self.result and self._may_stand_anywhere(edit, gap):
            at = chosen_place(edit.added, places, self.stable, self.result)
            return ReplayedEdit(edit, range(at, at), _shifted(edit.added, places[at]))
        if not self._is_anchored(edit):
            return Doubt("UNSURE_PLACE", first, "the statements around it differ here")
        between = self.stable[min(places) : max(places)]
        if self.result and between and are_independent(edit.added, between):
            at = chosen_place(edit.added, places, self.stable, self.result)
            places = {at: places[at]}
        if len(places) > 1:
            other = self.stable[min(places)].quoted
            return Doubt("UNSURE_PLACE", first, f"it could go before or after {other}")
        if ours := self._neighbour_about_other_things(edit):
            return Doubt("UNSURE_PLACE", first, f"{ours.quoted} beside it uses other variables")
        ((at, shift),) = places.items()
        return ReplayedEdit(edit, range(at, at), _shifted(edit.added, shift))

    def _precedes_reworded(self, edit: StatementEdit, gap: range) -> bool:
        """Whether the gap holds only the exit or attribute that comes next, in other words.

        After an exit the edit would never run, and after an attribute it would take that over.
        A jump is no such exit, as another label may do what the edit does.
        """
        at = edit.removed.start
        is_alone = len(gap) == 1 and self.match.has_neighbours(range(at, at + 1))
        if not is_alone or at == len(self.old) or at in self.match.partner:
            return False
        theirs, ours = self.old[at], self.stable[gap.start]
        names = {name for item in edit.added for name in item.names}
        return (
            (theirs.kind == "attribute" or theirs.words[0] in ("return", *THROWS))
            and theirs.is_known
            and (theirs.words[0], theirs.depth) == (ours.words[0], ours.depth)
            and names & theirs.names == names & ours.names
        )

    def _may_stand_anywhere(self, edit: StatementEdit, gap: range) -> bool:
        """In a patch, only if it shows which statements the gap lies between."""
        anchors = (each for each in self.match.anchors(edit.removed) if each is not None)
        return all(self.old[index].is_known for index in anchors) and order_is_free(
            edit.added, cut(self.stable, gap), is_local=self.is_function
        )

    def _neighbour_about_other_things(self, edit: StatementEdit) -> SectionStatement | None:
        """A check of `n` guards nothing where the statement after it has `size` for `n`."""
        used = _acted_on(edit)
        at = edit.removed.start
        if at in self.match.partner and self.old[at].depth:
            ours = self.stable[self.match.partner[at]]
            if used & self.old[at].variables - ours.names:
                return ours
        return None

    def _is_anchored(self, edit: StatementEdit) -> bool:
        """Whether a neighbour is there, and in a patch, something that it shows on each side."""
        at, partner = edit.removed.start, self.match.partner
        for neighbour, anchor in zip((at - 1, at), self.match.anchors(edit.removed), strict=True):
            is_shown = 0 <= neighbour < len(self.old) and self.old[neighbour].is_known
            if is_shown and anchor is not None and not self.old[anchor].is_known:
                return False
        return not self.old or at - 1 in partner or at in partner

    def _replace(self, edit: StatementEdit) -> ReplayedEdit | Doubt:
        partner, removed = self.match.partner, edit.removed
        held, lost = [i for i in removed if i in partner], [i for i in removed if i not in partner]
        if lost and not (held and self._removes_less(edit, lost)):
            return Doubt("MISSING_EDIT", self.old[lost[0]], "the stable code has no such statement")
        first = self.old[removed.start]
        span = range(partner[held[0]], partner[held[-1]] + 1)
        if len(span) != len(held):
            return Doubt("UNSURE_PLACE", first, "the stable code has more statements there")
        shift = self.enclosure.shift(*edit, span)
        depths = {self.stable[partner[i]].depth - self.old[i].depth for i in held}
        if shift is None or depths != {shift}:
            return Doubt("OTHER_BLOCK", first, self.enclosure.contrast(*edit, span))
        has_neighbour = removed.start - 1 in partner or removed.stop in partner
        if not has_neighbour and not any(map(self.match.is_unique, removed)):
            return Doubt("UNSURE_PLACE", first, "the statements around it differ here")
        if own := self._own_statement_beside(edit, span):
            return Doubt("UNSURE_PLACE", first, f"only the stable code has {own.quoted} beside it")
        added = list(edit.added)
        for index in (i for i in held if not self.match.is_exact(i)):
            theirs, ours = self.old[index], self.stable[partner[index]]
            if not (merge_into(added, theirs, ours, self.result) or may_stand_for(theirs, ours)):
                reason = f"the stable code had {ours.quoted_beside(theirs)}"
                return Doubt("DIFFERENT_EDIT", theirs, reason)
        return ReplayedEdit(edit, span, _shifted(added, shift))

    def _removes_less(self, edit: StatementEdit, lost: Sequence[int]) -> bool:
        """Whether upstream only removes a stretch, which is here too but for the `lost` of it."""
        match = self.match
        return (
            not edit.added
            and len(match.gap(edit.removed)) + len(lost) == len(edit.removed)
            and match.has_neighbours(edit.removed)
            and all(match.lacks(self.old[index]) for index in lost)
        )

    def _own_statement_beside(self, edit: StatementEdit, span: range) -> SectionStatement | None:
        """One that uses the same variables may undo the edit, or need it too."""
        used = edit.variables
        gap = self.match.gap(edit.removed)
        # Where upstream has a statement of its own there, this may be that one in other words.
        sides = (edit.removed.start - 1, span.start - 1), (edit.removed.stop, span.stop)
        beside = (self.stable[j] for i, j in sides if i in self.match.partner and j in gap)
        return next((each for each in beside if each.depth and used & each.variables), None)

    def crossing(self, placed: ReplayedEdit) -> Doubt | None:
        """A statement about the same things that is on one side of the edit there, another here."""
        removed = placed.edit.removed
        edited = [*placed.edit.added, *cut(self.old, removed)]
        names = {name for item in edited for name in _subjects(item, is_run=self.is_function)}
        for theirs, ours in (*self.match.displaced, *self.match.reworded_near(removed)):
            is_crossed = (theirs < removed.start) != (ours < placed.replaced.start)
            if is_crossed and (item := self.stable[ours]).depth and names & item.names:
                side = "before" if ours < placed.replaced.start else "after"
                reason = f"{item.quoted} comes {side} it only here"
                return Doubt("MOVED_EDIT", edited[0], reason, self._line_above(placed.replaced))
        return None


def _acted_on(edit: StatementEdit) -> set[str]:
    """The variables that the added statements use, but for those that they only report."""
    calls = ((item, bare_call(item.language, item.words)) for item in edit.added)
    acting = [item for item, call in calls if not (call and is_report(call))]
    return {name for item in acting or edit.added for name in item.variables}


def _subjects(item: SectionStatement, *, is_run: bool) -> set[str]:
    """Two calls of one function keep their order. Two members that one macro declares need not."""
    return item.names if is_run or not item.language.has_preprocessor else item.variables


def _shifted(items: Sequence[SectionStatement], shift: int) -> list[SectionStatement]:
    return [item._replace(depth=item.depth + shift) for item in items]
