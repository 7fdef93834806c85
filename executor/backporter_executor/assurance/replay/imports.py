"""A file's imports, judged as a set: neither their order nor their grouping is part of a fix.

For example:

    upstream                    the result
    import os                   import io
    + from a import b, c        + from a import c         as good, if it has no use for b
    import re                   + import re               its new code needs what upstream had
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from backporter_executor.semantics.functions import parents_of
from backporter_executor.semantics.sections import SectionStatement
from backporter_executor.syntax.import_lists import single_imports
from backporter_executor.syntax.model import WILDCARD, Words
from backporter_executor.syntax.source import Source


class _Import(NamedTuple):
    words: Words
    setting: tuple[Words, ...]  # the #if branches, blocks and attributes that it depends on
    names: frozenset[str]  # empty where it brings names that it does not list


class Imports:
    """Those outside the functions of one version of a file."""

    def __init__(self, source: Source, top_level: Sequence[SectionStatement]) -> None:
        self.source, self.items = source, top_level
        self.statements = Counter(item.words for item in top_level if item.kind == "import")

    @cached_property
    def places(self) -> dict[_Import, int]:
        found: dict[_Import, int] = {}
        for index, item in enumerate(self.items):
            if item.kind == "import":
                declared = item.language.declared(item).keys() - {WILDCARD}
                for words in single_imports(item.words):
                    is_whole = len(declared) == 1 and "," not in item.words
                    names = declared if is_whole else declared & set(words)
                    found.setdefault(_Import(words, self._setting(index), frozenset(names)), index)
        return found

    def uses(self, each: _Import) -> bool:
        return not each.names.isdisjoint(self._used)

    def has_rival(self, each: _Import) -> bool:
        """Whether another import gives the same name."""
        return any(other != each and other.names & each.names for other in self.places)

    def code_above(self, each: _Import) -> list[SectionStatement]:
        return [item for item in self.items[: self.places[each]] if _has_effect(item)]

    @cached_property
    def _used(self) -> set[str]:
        code = (each for each in self.source.whole.statements if each.kind != "import")
        return self.source.language.names_in(word for each in code for word in each.words)

    @cached_property
    def _parents(self) -> list[int]:
        return parents_of(self.items)

    def _setting(self, index: int) -> tuple[Words, ...]:
        above = (self.items[n] for n in reversed(range(index)))
        found = [item.words for item in takewhile(lambda item: item.kind == "attribute", above)]
        head = index
        while (head := self._parents[head]) >= 0:
            found.append(self.items[head].words)
        return self.items[index].conditions, *found


def settled_imports(old: Imports, new: Imports, before: Imports, after: Imports) -> set[Words]:
    """The import statements that either side changes, if the result's do what upstream's do."""
    changed = {
        words
        for one, other in ((old, new), (before, after))
        for words in (one.statements - other.statements) + (other.statements - one.statements)
    }
    if not changed:
        return changed
    wanted, unwanted = _only_in(new, old), _only_in(old, new)
    is_settled = (
        all(new.uses(each) and not after.uses(each) for each in wanted - after.places.keys())
        and all(
            after.uses(each) and not after.has_rival(each)
            for each in unwanted & after.places.keys()
        )
        and all(
            _is_upstreams(each, new, after) and (each in wanted or _is_needed(each, before, after))
            for each in _only_in(after, before)
        )
        # A name that was never used may still act, as a trait or a re-export does.
        and all(
            before.uses(each) and not after.uses(each)
            for each in _only_in(before, after) - unwanted
        )
    )
    return changed if is_settled else set()


def _only_in(one: Imports, other: Imports) -> set[_Import]:
    return one.places.keys() - other.places.keys()


def _is_needed(each: _Import, before: Imports, after: Imports) -> bool:
    """It must not give another meaning to a name that the stable code uses already."""
    return not each.names or (after.uses(each) and not before.uses(each))


def _is_upstreams(each: _Import, new: Imports, after: Imports) -> bool:
    """Whether upstream's file has the import, on the same side of all code that is no import."""
    if each not in new.places or (after.has_rival(each) and not new.has_rival(each)):
        return False
    theirs, above = {item.words for item in new.code_above(each)}, after.code_above(each)
    shared = {item.words for item in new.items} & {item.words for item in after.items}
    is_late = any(x.is_mark or x.names & each.names for x in above if x.words not in theirs)
    return not is_late and theirs & shared == {item.words for item in above} & shared


def _has_effect(item: SectionStatement) -> bool:
    is_branching = item.is_directive and "".join(item.words[1:2]).startswith(("if", "el", "endif"))
    return item.kind != "import" and not is_branching
