"""Changed neighbours: the lines beside an edit differ, yet its own place is beyond doubt.

    upstream            stable             result
    n = size(p);        n = size(p, 0);    n = size(p, 0);
    + check(n);         copy(p, n);        check(n);
    copy(p, n);                            copy(p, n);

Git sees a conflict, as the two changes touch. Both neighbours are there, and nothing lies between
them.
"""

from collections.abc import Sequence
from typing import NamedTuple

from backporter_executor.base.sequences import Edit, cut
from backporter_executor.resolve.code import evidence, structure
from backporter_executor.resolve.code.pairing import Pairing
from backporter_executor.resolve.code.units import UnitFile
from backporter_executor.resolve.code.wording import is_distinctive
from backporter_executor.resolve.rules import any_order, braces, dependencies, drifted, imports

RULE = "neighbours"
MESSAGE = "the lines beside the edit differ here, and it has one place that fits"


class Place(NamedTuple):
    target: range  # the stable units that give way
    is_sure: bool
    is_chosen: bool = False  # among places that mean the same
    is_present: bool = False  # `target` is what the edit would leave
    is_by_dependencies: bool = False
    lacking: Sequence[int] = ()  # upstream's removed units that the stable file never had
    own: Sequence[int] = ()  # stable units in `target` that upstream never had


def find_place(pairing: Pairing, new: UnitFile, edit: Edit) -> Place | None:
    return _replacement(pairing, new, edit) if edit.removed else _insertion(pairing, new, edit)


def _replacement(pairing: Pairing, new: UnitFile, edit: Edit) -> Place | None:
    """All that is removed must stand in the stable file, in one piece."""
    stable, removed = pairing.stable, edit.removed
    if not (found := [pairing.partner[i] for i in removed if i in pairing.partner]):
        is_absent = not edit.added and drifted.was_never_here(pairing, new, removed)
        gap = pairing.between(removed.start, removed.stop)
        return Place(gap, True, is_present=True, lacking=removed) if is_absent else None
    target = range(found[0], found[-1] + 1)
    if stable.openers.get(target.stop) in target and target.stop not in pairing.origin:
        target = range(target.start, target.stop + 1)
    lacking = [
        i for i in removed if i not in pairing.partner and not _is_spare(pairing, i, removed)
    ]
    own = [j for j in target if j not in pairing.origin and not stable.is_optional_brace(j, target)]
    fits = (
        (not lacking or drifted.may_lack(pairing, removed, lacking))
        and (not own or drifted.go_with_their_block(pairing, edit, target, own))
        and structure.is_kept(pairing, new, edit, target)
        and not _repeats_a_condition(pairing, new, edit, target)
    )
    is_found = evidence.is_borne_out(pairing, removed) or any(
        evidence.is_landmark(pairing, i) for i in removed
    )
    is_sure = (
        is_found
        and not evidence.has_rival(pairing, removed, target)
        and not structure.cuts_off_own_code(pairing, new, edit, target)
    )
    return Place(target, is_sure, lacking=lacking, own=own) if fits else None


def _is_spare(pairing: Pairing, index: int, removed: range) -> bool:
    """Whether it is one of two braces in `removed` that the stable code does without."""
    old = pairing.old
    is_whole = old.closers.get(index, old.openers.get(index)) in removed
    return old.is_optional_brace(index, removed) or (
        is_whole and braces.is_left_out(pairing, index)
    )


def _insertion(pairing: Pairing, new: UnitFile, edit: Edit) -> Place | None:
    """It goes between the nearest units on each side that the stable file has too."""
    at, old, stable = edit.removed.start, pairing.old, pairing.stable
    between, added = pairing.between(at, at), cut(new.keys, edit.added)
    if body := structure.guarded_body(pairing):
        between = range(max(between.start, body.start), min(between.stop, body.stop))
    for start in between:
        if stable.keys[start : start + len(added)] == added:
            is_sure = len(added) == len(between) and evidence.is_borne_out(pairing, edit.removed)
            return Place(between, True, is_present=True) if is_sure else None
    held = [between.start] * (at - 1 in pairing.partner or not at)
    held += [between.stop] * (at in pairing.partner or at == len(old.units))
    first = new.units[edit.added.start]
    is_clause = first.kind in ("else", "handler") and first.words[0] not in ("try", "begin")
    # Between the same two statements, it belongs in whatever block those are in.
    is_wedged = not between and all(
        pairing.is_exact(index) and is_distinctive(old.keys[index]) for index in (at - 1, at)
    )
    spots = [
        range(j, j)
        for j in dict.fromkeys(held or (between.start, between.stop))
        if (is_wedged or structure.is_in_same_block(pairing, at, j, first))
        and structure.is_kept(pairing, new, edit, range(j, j))
        and not _repeats_a_condition(pairing, new, edit, range(j, j))
        and (not is_clause or structure.goes_on_from_the_same_block(pairing, at, j))
    ]
    if not spots or imports.takes_a_name(new, edit, stable):
        return None
    is_borne_out = evidence.is_borne_out(pairing, edit.removed) or evidence.is_beside_a_landmark(
        pairing, at
    )
    # A declaration or a case needs no particular neighbours, only its own type or switch.
    is_at_home = evidence.is_in_a_known_block(pairing, at, spots[0].start)
    is_borne_out |= (
        is_at_home and first.kind == "case" and evidence.are_whole_cases(pairing, new, edit)
    )
    # An attribute belongs to what follows it, so that code goes ahead of it.
    is_ahead = spots[0].start == between.start and first.kind != "attribute"
    is_unique = len(spots) == 1 and all(
        unit.is_brace or (is_ahead and unit.kind == "attribute")
        for unit in cut(stable.units, between)
    )
    if is_clause and len(spots) == 1:
        is_unique = all(stable.units[j].kind not in ("else", "handler") for j in between)
    if any_order.allows(pairing, new, edit, between):
        is_outermost = stable.enclosing(spots[0].start)[0] < 0 and not new.width(edit.added.start)
        is_local = bool(old.function_of(edit.removed))
        is_sure = is_borne_out or (is_outermost and not between) or (is_at_home and not is_local)
        return Place(any_order.choose(new, edit, spots), is_sure, is_chosen=not is_unique)
    is_sure = is_borne_out and not evidence.is_reordered(pairing, at)
    if stable.language.blocks == "none":
        # With no grammar, nothing shows that a line which differs has no bearing on the new ones.
        is_unique = is_unique and evidence.has_equal_neighbours(pairing, at, spots[0].start)
    elif not is_unique and len(spots) == len(set(held)):
        fitting = _by_dependencies(pairing, new, edit, spots)
        spot = any_order.choose(new, edit, fitting or spots)
        return Place(spot, is_sure and bool(fitting), is_by_dependencies=bool(fitting))
    return Place(any_order.choose(new, edit, spots), is_sure and is_unique)


def _by_dependencies(
    pairing: Pairing, new: UnitFile, edit: Edit, spots: Sequence[range]
) -> list[range]:
    at, units, added = edit.removed.start, pairing.old.units, cut(new.units, edit.added)
    theirs, ours = pairing.nearest(at, at), pairing.between(at, at)
    if not structure.is_whole(new, edit.added):
        return []  # half of a block would take the stable code in, or leave it out
    around = dependencies.Surroundings(
        units[theirs.start : at], units[at : theirs.stop], cut(pairing.stable.units, ours)
    )
    cases = (units[i] for i in reversed(pairing.around(edit.removed)) if i < at)
    previous = next((unit for unit in cases if unit.kind == "case"), None)
    if previous and dependencies.follows_in_the_alphabet(previous, around.ours, added):
        return [spot for spot in spots if spot.start == ours.stop]
    fits = {ours.stop: dependencies.may_go_last, ours.start: dependencies.may_go_first}
    return [spot for spot in spots if fits[spot.start](new.language, added, around)]


def _repeats_a_condition(pairing: Pairing, new: UnitFile, edit: Edit, target: range) -> bool:
    """Whether the edit adds a condition that only the stable file has around this place already."""
    stable, added = pairing.stable, cut(new.units, edit.added)
    conditions = {unit.key for unit in added if unit.kind == "condition"}
    heads = structure.heads_around(stable, target.start) if conditions else ()
    return any(j not in pairing.origin and stable.keys[j] in conditions for j in heads)
