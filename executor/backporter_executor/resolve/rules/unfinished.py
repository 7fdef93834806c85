"""Which edits may be made in a file that keeps a conflict. The others become regions too.

    upstream              stable
  + try {
      load(f);            load(f, mode);
  - save(f);              store(f);          this edit has no place,
  + } finally { ... }                        so the `try {` must not be written either

Nothing checks such a file, and whoever finishes it reads the regions. So an edit is made only if it
has upstream's own statements, and means the same whatever becomes of the others.
"""

from collections.abc import Mapping, Sequence

from backporter_executor.base.sequences import Edit, cut, overlap
from backporter_executor.resolve.code import structure
from backporter_executor.resolve.code.moves import moved_units
from backporter_executor.resolve.code.units import UnitFile
from backporter_executor.resolve.rules import (
    any_order,
    dependencies,
    neighbours,
    reformat,
    renames,
    scopes,
)
from backporter_executor.resolve.rules.place_edits import PlacedEdit

# These are learned from a whole function, so an edit to it that fits nowhere casts doubt on them.
_BY_FUNCTION = frozenset({renames.RULE, scopes.RULE})
# These leave upstream's statements as they are, but for the layout and one name for another.
_FAITHFUL = _BY_FUNCTION.union(
    each.RULE for each in (any_order, dependencies, neighbours, reformat)
)


def independent(
    old: UnitFile, new: UnitFile, edits: Sequence[Edit], sure: Sequence[PlacedEdit]
) -> list[PlacedEdit]:
    """Those of `sure` that depend on none of the `edits` that are left."""
    made = {each.edit: each for each in sure if _FAITHFUL.issuperset(dict(each.reasons))}
    moved = moved_units(old, new, edits)
    left = [edit for edit in edits if edit not in made]
    while left:
        edit = left.pop()
        tied = [other for other in made if _depends_on(old, new, moved, made[other], edit)]
        left += (made.pop(other).edit for other in tied)
    return list(made.values())


def _depends_on(
    old: UnitFile, new: UnitFile, moved: Mapping[int, int], placed: PlacedEdit, other: Edit
) -> bool:
    edit = placed.edit
    if _moves(moved, edit, other) or _moves(moved, other, edit):
        return True
    if overlap(old.lines_of(edit.removed), old.lines_of(other.removed)):
        return True
    if old.function_of(edit.removed) != old.function_of(other.removed):
        return False
    return not _BY_FUNCTION.isdisjoint(dict(placed.reasons)) or not _is_complete(old, new, edit)


def _moves(moved: Mapping[int, int], source: Edit, target: Edit) -> bool:
    return any(moved.get(n, -1) in source.removed for n in target.added)


def _is_complete(old: UnitFile, new: UnitFile, edit: Edit) -> bool:
    """Whether it changes whole statements and blocks, or only the insides of their heads."""
    before, after = cut(old.units, edit.removed), cut(new.units, edit.added)
    if structure.is_one_for_one(old, new, edit):
        pairs = zip(before, after, strict=True)
        return all(a.kind == b.kind for a, b in pairs if a.is_head or b.is_head)
    sides = (old, edit.removed), (new, edit.added)
    return all(structure.stands_alone(code, span) for code, span in sides if span)
