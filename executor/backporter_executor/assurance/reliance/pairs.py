"""One function in upstream's tree and in the result, both with the fix in them.

upstream                        the result
if (n > MAX) return -1;         if (n > MAX) return -1;     an edit: the fix adds it to both
memcpy(to, from, n);            memcpy(to, from, n * 4);    drift: they differed before the fix
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from backporter_executor.assurance.replay.correspondence import Correspondence
from backporter_executor.assurance.replay.renames import renamed, renames_for
from backporter_executor.base.findings import Finding
from backporter_executor.base.sequences import Edit, align, cut, differences
from backporter_executor.semantics.effects import words_of
from backporter_executor.semantics.functions import Body
from backporter_executor.semantics.sections import (
    TOP_LEVEL,
    Sections,
    SectionStatement,
    comparison_keys,
    finding_at,
    function_of,
    statements_of,
)
from backporter_executor.semantics.signatures import signature_of
from backporter_executor.semantics.versions import StableVersions, UpstreamVersions
from backporter_executor.syntax.model import short_name

Items = Sequence[SectionStatement]


class Place(NamedTuple):
    """A statement's index on each side."""

    theirs: int
    ours: int


class Side(Body):
    def __init__(self, earlier: Items, items: Items) -> None:
        super().__init__(items)
        self.earlier = earlier
        self.edits: list[Edit] = differences(*([s.words for s in x] for x in (earlier, items)))
        self.added = {index for edit in self.edits for index in edit.added}

    def removed_at(self, index: int) -> Items:
        """What the edit that adds this statement takes away."""
        return next((cut(self.earlier, e.removed) for e in self.edits if index in e.added), ())

    def words_removed_at(self, index: int) -> set[str]:
        return {word for each in self.removed_at(index) for word in each.words}


class FunctionPair:
    """`key` is that of the stable section."""

    def __init__(
        self, stable: StableVersions, upstream: UpstreamVersions, key: str, theirs: Side, ours: Side
    ) -> None:
        self.stable, self.upstream, self.theirs, self.ours = stable, upstream, theirs, ours
        self.language = stable.after.language
        self.full_name, self.name = function_of(key), short_name(function_of(key))
        self.head = next((x for x in ours.items if x.kind == "function"), None) if key else None
        self.has_drift = comparison_keys(theirs.earlier) != comparison_keys(ours.earlier)
        self.partner = Correspondence(theirs.items, ours.items).partner

    @cached_property
    def parameters(self) -> list[str]:
        signature = self.head and signature_of(self.language, self.head.words, self.name)
        return [each.name for each in signature.parameters] if signature else []

    @cached_property
    def edits(self) -> list[Place]:
        """The statements that both the fix and the backport add."""
        both = (Place(*each) for each in sorted(self.partner.items()))
        return [p for p in both if p.theirs in self.theirs.added and p.ours in self.ours.added]

    @cached_property
    def removals(self) -> list[tuple[SectionStatement, Place]]:
        """The statements that both only remove, each with the statement before the gap."""
        found = []
        gone = {s.words for each in self.ours.edits for s in cut(self.ours.earlier, each.removed)}
        for edit in (each for each in self.theirs.edits if not each.added):
            near = next((i for i in reversed(range(edit.added.start)) if i in self.partner), None)
            if near is not None:
                place = Place(near, self.partner[near])
                removed = cut(self.theirs.earlier, edit.removed)
                found += [(item, place) for item in removed if item.words in gone]
        return found

    def is_drift(self, side: Side, index: int) -> bool:
        """Whether the statement differed before the fix. A slip in the backport is not drift."""
        if index not in side.added:
            return True
        other = self.ours if side is self.theirs else self.theirs
        replaced = (each.words for each in side.removed_at(index))
        return any(words not in self._earlier_words[other] for words in replaced)

    def is_own(self, side: Side, index: int) -> bool:
        """Whether the other function had nothing like the statement in its place."""
        return index not in side.added and self.counterpart(side, index) is None

    def counterpart(self, side: Side, index: int) -> int | None:
        return (self.partner if side is self.theirs else self._partner_of_ours).get(index)

    def finding(
        self, code: str, edit: Place, theirs: int | None, ours: int | None, why: str
    ) -> Finding:
        """`theirs` and `ours` are the statements that differ. One side may have none."""
        there = None if theirs is None else self.theirs.items[theirs]
        here = self.ours.items[edit.ours if ours is None else ours]
        shown = side_by_side(there, None if there and ours is None else here)
        return finding_at(self.stable.after, here.line, code, f"{why}: {shown}")

    def quoted(self, edit: Place) -> str:
        return self.ours.items[edit.ours].quoted

    @cached_property
    def _partner_of_ours(self) -> dict[int, int]:
        return {ours: theirs for theirs, ours in self.partner.items()}

    @cached_property
    def _earlier_words(self) -> dict[Side, set[tuple[str, ...]]]:
        return {side: {each.words for each in side.earlier} for side in (self.theirs, self.ours)}


def side_by_side(theirs: SectionStatement | None, ours: SectionStatement | None) -> str:
    if theirs and ours:
        there = f"{theirs.quoted_beside(ours)} (its line {theirs.line})"
        return f"upstream has {there} where this tree has {ours.quoted_beside(theirs)}"
    if theirs:
        return f"only upstream has {theirs.quoted} (its line {theirs.line})"
    return f"only this tree has {ours.quoted}" if ours else ""


def function_pairs(
    stable: StableVersions, others: Sequence[StableVersions]
) -> Iterator[FunctionPair]:
    """`others` are the backport's files, one of which may hold a function that has moved."""
    for upstream in stable.upstreams:
        old, new = upstream.split(stable.splitter)
        for key in _changed(old, new):
            if key == TOP_LEVEL and stable.after.language.has_static_types:
                # Nothing else runs there, and it may hold tables of any length.
                yield from _new_functions(stable, upstream)
            elif key in stable.old_sections:
                yield _pair(stable, upstream, old, new[key], key, key)
            elif home := next((each for each in others if key in each.changed_sections), None):
                yield _pair(home, upstream, old, new[key], key, key)
            elif here := _renamed_function(stable, old, key):
                yield _pair(stable, upstream, old, new[key], key, here)


def _pair(
    stable: StableVersions,
    upstream: UpstreamVersions,
    old: Sections,
    fixed: Items,
    key: str,
    here: str,
) -> FunctionPair:
    """Upstream's side is given the stable function's names, where those only spell otherwise."""
    ours, renames = Side(stable.old_sections[here], stable.new_sections[here]), {}
    if comparison_keys(old[key]) != comparison_keys(ours.earlier):
        kept = {each.words for each in old[key]}
        own = {word for each in fixed if each.words not in kept for word in each.words}
        own |= {name for each in old[key] for name in each.language.declared(each)}
        # Another function, constant or type in the same place may well mean something else.
        spellings = renames_for(upstream, old, key, stable, here).items()
        renames = {a: b for a, b in spellings if a in own or _are_alike(a, b)}
    theirs = Side(renamed(old[key], renames), renamed(fixed, renames))
    return FunctionPair(stable, upstream, here, theirs, ours)


def _new_functions(stable: StableVersions, upstream: UpstreamVersions) -> Iterator[FunctionPair]:
    theirs = {each.name: each for each in upstream.new.functions}
    new_names = theirs.keys() - {each.name for each in stable.before.functions}
    for function in (x for x in stable.after.functions if x.name in new_names):
        there = Side([], statements_of(upstream.new, theirs[function.name]))
        here = Side([], statements_of(stable.after, function))
        yield FunctionPair(stable, upstream, function.name, there, here)


def _are_alike(one: str, other: str) -> bool:
    """As `BufAppend` and `sc_buf_append` are, and `is_admin` and `is_user` are not."""
    first, second = (set(words_of(each)) for each in (one, other))
    is_constant = one.isupper() and other.isupper()
    return not is_constant and 2 * len(first & second) > max(len(first), len(second))


def _changed(old: Sections, new: Sections) -> list[str]:
    return [k for k in old if k in new and comparison_keys(old[k]) != comparison_keys(new[k])]


def _renamed_function(stable: StableVersions, old: Sections, key: str) -> str | None:
    """Of the functions that the backport changes and upstream lacks, the likest."""

    def shared(here: str) -> int:
        return len(align(*([s.words for s in x] for x in (old[key], stable.old_sections[here]))))

    own = (here for here in _changed(stable.old_sections, stable.new_sections) if here not in old)
    return max(own, key=shared, default=None)
