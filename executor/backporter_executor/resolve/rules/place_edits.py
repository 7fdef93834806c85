"""Placing upstream's edits to the code one by one, with the rules that each of them needs.

    upstream    if (len > max)  ->  if (len >= max)
    stable      if(size > max)
    result      if(size >= max)    by the rules `renamed` and `reformat`

For each edit: find the function, pair its units with the stable ones, find the place, put the edit
in the stable words, and write it in the stable layout.
"""

from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from msgspec import Struct

from backporter_executor.base.sequences import Edit
from backporter_executor.resolve import thresholds
from backporter_executor.resolve.code.draft import Added, Draft
from backporter_executor.resolve.code.edits import code_edits, continued
from backporter_executor.resolve.code.moves import moved_units
from backporter_executor.resolve.code.pairing import Pairing
from backporter_executor.resolve.code.structure import is_one_for_one
from backporter_executor.resolve.code.style import Style
from backporter_executor.resolve.code.units import Passage, UnitFile
from backporter_executor.resolve.code.writing import write
from backporter_executor.resolve.rules import (
    any_order,
    braces,
    copies,
    dependencies,
    drifted,
    neighbours,
    parting,
    reformat,
    same_expression,
    same_statement,
    scopes,
)
from backporter_executor.resolve.rules.renames import Renames
from backporter_executor.resolve.rules.scopes import SearchRange
from backporter_executor.resolve.rules.vocabulary import Learner, Vocabulary

Reason = tuple[str, str]  # a rule's name, and what it did


class PlacedEdit(Struct, frozen=True):
    edit: Edit
    target: range  # the stable units
    text: Passage  # what replaces them and the gaps around them
    reasons: Sequence[Reason]
    is_sure: bool
    lacking: Sequence[int] = ()  # upstream's removed units that the stable file never had


class Attempt(NamedTuple):
    edit: Edit
    placed: PlacedEdit | None
    near: range | None  # the stable units that it is about, if anything shows them


def place_edits(old: UnitFile, new: UnitFile, stable: UnitFile) -> list[Attempt]:
    all_edits = code_edits(old, new)
    placer = EditPlacer(old, new, stable, all_edits)
    work = []
    for scope, edits in scopes.grouped(old, stable, all_edits):
        pairing = Pairing(old, stable, scope.theirs, scope.ours, [e.removed for e in edits])
        work += [(scope, pairing, edit) for edit in _fitted(pairing, new, edits)]
    placed = [placer.search(*each) for each in work]
    # What the fix moves, and the stable file never had, must not turn up at its new place.
    if placer.leave_out({i for each in placed if each and each.is_sure for i in each.lacking}):
        placed = [placer.search(*each) for each in work]
    return [
        Attempt(edit, found, _near(pairing, edit.removed, found))
        for (_, pairing, edit), found in zip(work, placed, strict=True)
    ]


def _near(pairing: Pairing, removed: range, placed: PlacedEdit | None) -> range | None:
    """For an insertion, all the stable code that it has to go before or after."""
    between = pairing.between(removed.start, removed.stop)
    if placed and (removed or not between.start <= placed.target.start <= between.stop):
        return placed.target
    if found := [pairing.partner[i] for i in removed if i in pairing.partner]:
        return range(found[0], found[-1] + 1)
    return between if pairing.ours else None


def _fitted(pairing: Pairing, new: UnitFile, edits: Sequence[Edit]) -> Iterator[Edit]:
    """The edits, joined and cut so that each covers one stretch of the stable file."""
    for edit in drifted.bridged(pairing, braces.widened(pairing, new, edits)):
        yield from parting.parted(pairing, new, edit)


def _only_rewords(old: UnitFile, new: UnitFile, edit: Edit) -> bool:
    """Such an edit means the same wherever its statements stand."""
    return bool(edit.removed) and is_one_for_one(old, new, edit)


class EditPlacer:
    def __init__(
        self, old: UnitFile, new: UnitFile, stable: UnitFile, edits: Sequence[Edit]
    ) -> None:
        self._shifted = moved_units(old, new, edits)
        self._old, self._new, self._stable = old, new, stable
        self._style = Style(stable)
        self._unwanted: Set[int] = set()
        self._learner = Learner(old, new, stable, edits)

    def leave_out(self, lacking: Set[int]) -> bool:
        """Have no later edit add these units of upstream's. False if none would."""
        self._unwanted = {n for n, i in self._shifted.items() if i in lacking}
        return bool(self._unwanted)

    def search(self, scope: SearchRange, pairing: Pairing, edit: Edit) -> PlacedEdit | None:
        """In its own place, or else where its block, its statements or its expression has gone."""
        old, new, stable = self._old, self._new, self._stable
        placed = self.place(pairing, edit, scope.note)
        is_held = pairing.is_held(edit.removed)
        if not is_held and (block := scopes.moved_block(old, stable, scope, edit)):
            nearby = Pairing(old, stable, block.theirs, block.ours, [edit.removed])
            beside = nearby.around(edit.removed, 2)
            if nearby.is_held(edit.removed) and all(map(nearby.is_exact, beside)):
                placed = self.place(nearby, edit, block.note) or placed
        if (placed and placed.is_sure) or not _only_rewords(old, new, edit):
            return placed
        if copy := scopes.lone_copy(old, stable, scope, edit):
            alone = Pairing(old, stable, copy.theirs, copy.ours, [edit.removed])
            return self.place(alone, edit, copy.note) or placed
        # Where the statement itself is here, `same_statement` has had its say.
        is_lost = pairing.partner.keys().isdisjoint(edit.removed)
        added = same_expression.carried(old, new, stable, scope, edit) if is_lost else None
        if not added or added.source is None:
            return placed
        target = range(added.source, added.source + 1)
        text = write(Draft(pairing, new, edit, target, [added]), None)
        reasons = [(same_expression.RULE, same_expression.MESSAGE)]
        return PlacedEdit(edit, target, text, reasons, is_sure=True)

    def place(self, pairing: Pairing, edit: Edit, note: str) -> PlacedEdit | None:
        if not pairing.ours and pairing.stable.units:
            return None
        if not (place := neighbours.find_place(pairing, self._new, edit)):
            return None
        if not note and scopes.is_astray(self._old, self._stable, edit.removed, place.target):
            return None
        if place.is_present:
            text, lack = self._stable.text_of(place.target), (drifted.RULE, drifted.LACKING)
            return PlacedEdit(
                edit, place.target, text, [lack] * bool(place.lacking), True, place.lacking
            )
        vocabulary, sources = self._learner.vocabulary(pairing, edit), self._sources(pairing, edit)
        absent = {n: i for n, i in sources.items() if i in place.lacking}
        if any(self._new.keys[n] != self._old.keys[i] for n, i in absent.items()):
            return None  # the fix changes a statement that is not here
        moved = {n: i for n, i in self._shifted.items() if n in edit.added and n + 3 in edit.added}
        omitted = {*absent, *self._unwanted, *braces.not_moved(pairing, self._new, moved)}
        kept = (n for n in edit.added if n not in omitted)
        units = [_added(pairing, self._new, n, sources.get(n), vocabulary) for n in kept]
        files = self._old, self._new, self._stable
        typed = [None if edit.removed else copies.retyped(*files, n) for n, _, _ in units]
        units = [copy or unit for copy, unit in zip(typed, units, strict=True)]
        if not all(unit.words for unit in units) or self._is_left_in_a_string(
            units, vocabulary.names
        ):
            return None
        unlike = [
            i for i in edit.removed if i in pairing.partner and not _same(pairing, i, vocabulary)
        ]
        dropped = sorted(set(unlike).difference(sources.values(), self._shifted.values()))
        is_restyled = reformat.is_reformatted(pairing, edit.removed)
        applied = {
            (scopes.RULE, note): note,
            **dict.fromkeys(vocabulary.reasons(), True),
            (copies.RULE, copies.MESSAGE): any(typed),
            (same_statement.RULE, same_statement.MESSAGE): len(unlike) > len(dropped),
            (drifted.RULE, drifted.MESSAGE): dropped,
            (drifted.RULE, drifted.OWN): place.own,
            (drifted.RULE, drifted.LACKING): place.lacking,
            (dependencies.RULE, dependencies.MESSAGE): place.is_by_dependencies,
            (any_order.RULE, any_order.MESSAGE): place.is_chosen,
            (reformat.RULE, reformat.MESSAGE): is_restyled,
        }
        reasons = [reason for reason, applies in applied.items() if applies]
        if not reasons and not self._has_same_neighbours(edit.removed, place.target):
            reasons = [(neighbours.RULE, neighbours.MESSAGE)]
        draft = Draft(pairing, self._new, edit, place.target, units)
        text = write(draft, self._style if is_restyled else None)
        # Code that has both moved and changed much of its wording is a guess on top of a guess.
        drift = len(dropped) + len(place.lacking) + len(place.own)
        is_guess = note and drift > thresholds.MOVED_DRIFT * len(edit.removed)
        may_remove = drifted.may_remove(pairing, self._new, edit, dropped) and not is_guess
        is_sure = place.is_sure and may_remove
        return PlacedEdit(edit, place.target, text, reasons, is_sure, place.lacking)

    def _is_left_in_a_string(self, units: Sequence[Added], names: Renames) -> bool:
        """Whether a string such as `${size}` uses a name that is renamed. It stays as it is."""
        strings = (
            word.text for unit in units for word in unit.words if not word.text.isidentifier()
        )
        return not self._new.language.names_in(strings).isdisjoint(n.lstrip(".") for n in names)

    def _sources(self, pairing: Pairing, edit: Edit) -> dict[int, int]:
        """The removed unit that each added one continues. One that moves keeps its wording."""
        shifted = {n: self._shifted[n] for n in edit.added if n in self._shifted}
        reworded = {
            n: i for n, i in shifted.items() if i in pairing.partner and not pairing.is_exact(i)
        }
        return dict(continued(self._old, self._new, edit)) | reworded

    def _has_same_neighbours(self, removed: range, target: range) -> bool:
        def beside(code: UnitFile, span: range) -> list[tuple[str, ...]]:
            ends = span.start - 2, span.start - 1, span.stop, span.stop + 1
            return [code.unit(index).words for index in ends]

        return beside(self._old, removed) == beside(self._stable, target)


def _same(pairing: Pairing, index: int, vocabulary: Vocabulary) -> bool:
    ours = pairing.stable.keys[pairing.partner[index]]
    return ours in (pairing.old.keys[index], vocabulary.key(pairing.old.units[index]))


def _added(
    pairing: Pairing, new: UnitFile, index: int, origin: int | None, vocabulary: Vocabulary
) -> Added:
    """What the unit `index` becomes, given the old one that it continues. No words if unknown."""
    theirs = vocabulary.words(new.units[index])
    if origin is None or origin not in pairing.partner:
        return Added(index, theirs, None)
    before, ours = vocabulary.words(pairing.old.units[origin]), pairing.partner[origin]
    merged = same_statement.merge_words(new.language, before, theirs, pairing.stable.units[ours])
    return Added(index, merged or (theirs if _same(pairing, origin, vocabulary) else []), ours)
