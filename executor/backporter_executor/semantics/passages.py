"""A function, or the statements about one name outside any function, in both trees at once.

upstream                  the result
w->size = size;           w->size = size;      one line of the passage
qsort(w->rows, ...);                           a line that only upstream has
return n < max;           return n <= max;     two lines, and one difference
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

from backporter_executor.base.sequences import align, cut, differences
from backporter_executor.semantics import thresholds
from backporter_executor.semantics.functions import Body
from backporter_executor.semantics.gists import gist_of, is_idle
from backporter_executor.semantics.lookup import Lookup
from backporter_executor.semantics.routines import Routine, routines_named
from backporter_executor.semantics.sections import SectionStatement, section_of
from backporter_executor.semantics.signatures import signature_of
from backporter_executor.syntax.model import Statement, Words, short_name
from backporter_executor.syntax.scopes import block_of
from backporter_executor.syntax.source import Source

_RECORDS = frozenset({"struct", "union", "class"})


class Line(NamedTuple):
    passage: "Passage"
    body: Body  # upstream's or the result's
    at: int

    @property
    def item(self) -> SectionStatement:
        return self.body.items[self.at]


class Difference(NamedTuple):
    """Statements in a row. One of the trees may have none there."""

    theirs: tuple[Line, ...]
    ours: tuple[Line, ...]


class Passage:
    """`function` is empty outside any. `sources` are upstream's file and the result's."""

    def __init__(self, sources: Sequence[Source], function: str, theirs: Body, ours: Body) -> None:
        self._upstream, self.source = sources
        self.function, self.theirs, self.ours = function, theirs, ours
        self.place = self.source.path, function
        self._shared = dict(align(*([x.words for x in side.items] for side in (theirs, ours))))

    @cached_property
    def lines(self) -> list[Line]:
        ours, theirs = (self.lines_at(x, range(len(x.items))) for x in (self.ours, self.theirs))
        return list(dict.fromkeys([*ours, *theirs]))

    def lines_at(self, body: Body, indexes: Iterable[int]) -> list[Line]:
        """Those that do something. What both trees have is always the result's line."""
        shared = self._shared if body is self.theirs else {}
        return [
            Line(self, self.ours, shared[each]) if each in shared else Line(self, body, each)
            for each in indexes
            if not is_idle(body, each)
        ]

    def beside(self, line: Line, pick: Callable[[Body, int], Iterable[int]]) -> list[Line]:
        """What `pick` finds from a line, in each tree that has that line."""
        places = [(line.body, line.at)]
        if line.body is self.ours:
            places += [(self.theirs, i) for i, j in self._shared.items() if j == line.at]
        found = (each for body, at in places for each in self.lines_at(body, pick(body, at)))
        return list(dict.fromkeys(found))

    @cached_property
    def locals(self) -> set[str]:
        items = (*self.theirs.items, *self.ours.items) if self.function else ()
        declared = {name for each in items for name in each.language.declared(each)}
        return declared - {short_name(self.function)}

    @cached_property
    def parameters(self) -> dict[str, Words]:
        """Each with its type."""
        head = next((each for each in self.ours.items if each.kind == "function"), None)
        signature = head and signature_of(head.language, head.words, short_name(self.function))
        return {each.name: each.type for each in signature.parameters} if signature else {}

    @cached_property
    def differences(self) -> dict[Line, Difference]:
        """By each line that is part of one."""
        if len(self._shared) == len(self.theirs.items) == len(self.ours.items):
            return {}
        theirs, ours = self._gists(self.theirs), self._gists(self.ours)
        found: dict[Line, Difference] = {}
        for removed, added in differences(list(theirs.values()), list(ours.values())):
            difference = Difference((*cut(list(theirs), removed),), (*cut(list(ours), added),))
            found |= dict.fromkeys((*difference.theirs, *difference.ours), difference)
        return found | dict(self._moves(found, theirs, ours))

    def _moves(
        self, found: Collection[Line], theirs: dict[Line, Hashable], ours: dict[Line, Hashable]
    ) -> Iterator[tuple[Line, Difference]]:
        """A statement that has only moved is one difference, also for the lines that it passes."""
        lacking = {gist: line for line, gist in theirs.items() if line in found}
        for here in (line for line, gist in ours.items() if line in found and gist in lacking):
            there = lacking[ours[here]]
            passed = (j for i, j in self._shared.items() if (i < there.at) != (j < here.at))
            for line in (there, here, *self.lines_at(self.ours, passed)):
                yield line, Difference((there,), (here,))

    def _gists(self, body: Body) -> dict[Line, Hashable]:
        """A local that only one version has, or a field that only one file has, was renamed."""
        other, file = (
            (self.theirs, self._upstream) if body is self.ours else (self.ours, self.source)
        )
        renamed = dict.fromkeys(self.locals.difference(*(x.words for x in other.items)), "local")
        fields = {name for paths in body.paths for each in paths for name in each.split(".")[1:]}
        own = (each for each in fields if each.islower() and not file.mentions(each))
        renamed |= {each: "field" for each in own if not _is_scoped(body, each)}
        return {
            Line(self, body, index): gist
            for index in range(len(body.items))
            if (gist := gist_of(body, index, renamed, is_local=bool(self.function)))
        }


class Passages:
    """Those of the result's files. Of the other functions, only short ones that upstream has."""

    def __init__(self, lookup: Lookup, edited: Iterable[Passage]) -> None:
        self._lookup, self._edited = lookup, {each.place: each for each in edited}
        self.functions_named, self.having = cache(self._functions_named), cache(self._having)

    def _having(self, path: str, name: str) -> list[Passage]:
        sources = [each.excerpt_mentioning(name) for each in self._versions(path)]
        spellings, functions, outside = spellings_of(name), dict[str, int](), []
        for source in sources:
            uses = [i for i, x in enumerate(source.statements) if not spellings.isdisjoint(x.words)]
            around = {i: source.function_at(source.statements[i].line) for i in uses}
            functions |= {x.name: len(x.statements) for x in around.values() if x}
            outside.append(_with_settings(source, [i for i in uses if not around[i]]))
        theirs, ours = outside
        # What one file lacks altogether has most often moved to another.
        found = [Passage(sources, "", theirs if theirs.items and ours.items else ours, ours)]
        for function in (x for x, size in functions.items() if size <= thresholds.SHORT_FUNCTION):
            namesakes = self.functions_named(path, short_name(function))
            found += [each for each in namesakes if each.function == function]
        return found

    def _functions_named(self, path: str, name: str) -> list[Passage]:
        sources = self._versions(path)
        there, here = (routines_named(each, name) for each in sources)
        return [
            self._edited.get((path, ours.name)) or Passage(sources, ours.name, theirs, ours)
            for ours in here
            if (theirs := _counterpart(ours, here, there))
            and min(len(theirs.items), len(ours.items)) <= thresholds.SHORT_FUNCTION
        ]

    def _versions(self, path: str) -> tuple[Source, Source]:
        lookup = self._lookup
        return lookup.upstream.source(lookup.upstream_path(path)), lookup.result.source(path)


def spellings_of(name: str) -> set[str]:
    """The field that is read as `x.size` is `@size` or `:size` in Ruby, and `$size` in PHP."""
    return {name, f"@{name}", f":{name}", f"${name}"}


def _is_scoped(body: Body, name: str) -> bool:
    """As `deque` is in `std::deque`."""
    return any(("::", name) in pairwise(each.words) for each in body.items)


def _counterpart(ours: Routine, here: list[Routine], there: list[Routine]) -> Routine | None:
    """Overloads are told apart by their heads."""
    found = [each for each in there if each.name == ours.name]
    if len(found) > 1 or sum(each.name == ours.name for each in here) > 1:
        found = [each for each in found if each.head.words == ours.head.words]
    return found[0] if len(found) == 1 else None


def _with_settings(source: Source, indexes: Iterable[int]) -> Body:
    """Statements outside any function, with their heads and attributes, and a table's rows."""
    statements, found = source.statements, set[int]()
    for index in (each for each in indexes if statements[each].kind != "import"):
        found.update(_with_heads(statements, index))
        kind, words = statements[index].kind, statements[index].words
        if kind != "type" and ("=" in words or _RECORDS.isdisjoint(words)):
            found.update(block_of(statements, index))
    return Body(section_of(source, (statements[index] for index in sorted(found))))


def _with_heads(statements: list[Statement], index: int) -> Iterator[int]:
    while index >= 0:
        yield (first := index)
        while first and statements[first - 1].kind == "attribute":
            yield (first := first - 1)
        index = statements[index].parent
