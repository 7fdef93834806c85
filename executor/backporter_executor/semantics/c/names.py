"""Whether each name that new C or C++ code uses is in reach: labels, locals, fields and globals.

For example:

    goto cleanup;      the stable function has no such label
    n = len(s);        the stable function declares n only further down
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal

from backporter_executor.semantics.definitions import setting_at
from backporter_executor.semantics.lookup import (
    FROM_A_LIBRARY,
    Lookup,
    NameProblem,
    added_items,
    is_header,
)
from backporter_executor.semantics.sections import SectionStatement
from backporter_executor.semantics.versions import StableVersions
from backporter_executor.syntax.c import heads
from backporter_executor.syntax.c.declarations import declared
from backporter_executor.syntax.c.language import CPP, C
from backporter_executor.syntax.c.system_names import CPP_MEMBERS, is_system_name
from backporter_executor.syntax.c.tokens import is_name
from backporter_executor.syntax.lines import LINES
from backporter_executor.syntax.model import Statement, short_name
from backporter_executor.syntax.source import Source

_Role = Literal["label", "member", "plain"]
_Standing = Literal["private", "public", "borrowed"]
_NOWHERE = "is not declared in the stable tree, nor taken from a library anywhere in it"
_MIN_STEM = 6  # of a name that a macro pastes together


def lacking_in_c(lookup: Lookup, stable: StableVersions) -> Iterator[NameProblem]:
    scope = _Scope(lookup, stable)
    for key, index, item in added_items(stable):
        if item.words[:2] == ("#", "include") and (header := item.words[-1]).startswith('"'):
            if not lookup.has_header(header.strip('"'), stable.path):
                yield NameProblem(header, item.line, "is not in the stable tree")
            continue
        yield from _unset_switches(lookup, stable, item)
        for name in _promised(stable.after, item):
            if not scope.is_defined(name):
                yield NameProblem(
                    name, item.line, "is declared, but defined nowhere in the stable tree"
                )
        for name, role in _uses(stable.after, item):
            if reason := scope.why_lacking(key, index, name, role):
                is_always_built = reason == _NOWHERE and not setting_at(stable.after, item.line)
                if is_always_built and item.words[0] != "#" and lookup.is_new_upstream_too(name):
                    reason = FROM_A_LIBRARY
                yield NameProblem(name, item.line, reason)
    yield from scope.removed_but_used()


def _unset_switches(
    lookup: Lookup, stable: StableVersions, item: SectionStatement
) -> Iterator[NameProblem]:
    """What a new #if asks about, and only upstream's tree sets. The code under it is then off."""
    is_branch = item.is_directive and item.words[1:2] in (("if",), ("ifdef",), ("elif",))
    for name in filter(is_name, item.words[2:]) if is_branch and lookup.upstream_tree else ():
        is_known = name == "defined" or is_system_name(name) or stable.before.mentions(name)
        if is_known or any(
            each.after.mentions(name) for each in lookup.stables if each is not stable
        ):
            continue
        if not lookup.is_mentioned(name) and lookup.defined_upstream(name):
            yield NameProblem(name, item.line, "is defined only upstream, so this #if is off")


def _uses(source: Source, item: SectionStatement) -> Iterator[tuple[str, _Role]]:
    words = item.words
    is_label = len(words) == 2 and words[1] == ":"
    if item.is_mark or is_label or (words[0] == "#" and words[1:2] != ("define",)):
        return
    own = declared(source.language.name, words)
    for before, word, after in zip(("", *words), words, (*words[1:], ""), strict=False):
        if not is_name(word) or "##" in (before, after) or before == "#":
            continue
        if before in (".", "->", "::") or after == "::":
            yield word, "member"
        elif word not in own:
            yield word, "label" if before == "goto" else "plain"


def _promised(source: Source, item: SectionStatement) -> list[str]:
    """What a prototype or an `extern` says is defined elsewhere."""
    if item.depth or item.words[-1] != ";" or item.words[0] == "#":
        return []
    kinds = ("function", "variable") if "extern" in item.words else ("function",)
    return [
        name for name, kind in declared(source.language.name, item.words).items() if kind in kinds
    ]


class _Scope:
    def __init__(self, lookup: Lookup, stable: StableVersions) -> None:
        self.lookup, self.stable = lookup, stable
        self.language = stable.after.language
        self._globals: dict[str, bool] = {}

    def why_lacking(self, key: str, index: int, name: str, role: _Role) -> str | None:
        items = self.stable.new_sections[key]
        if role == "label":
            is_there = items[index].words[0] == "#" or any(i.words == (name, ":") for i in items)
            return None if is_there or self._was_used(key, name) else "is no label of this function"
        if role == "member":
            return None if self._is_member(name) else _NOWHERE
        if self._is_local(key, index, name) or _is_enumerator(items, index, name):
            return None
        if _field_by_macro(items, index) == name:
            return None
        if key and any(self._declares(item, name) for item in items):
            return None if self._is_global(name) else "is not declared before this use"
        if key and self._was_used(key, name):
            return None
        if not self._is_global(name):
            return None if self._is_pasted(items[index], name) else _NOWHERE
        return "is defined only further down" if self._is_too_early(items[index], name) else None

    def is_defined(self, name: str) -> bool:
        for source in (each.after.excerpt_mentioning(name) for each in self.lookup.stables):
            items = (
                SectionStatement(s.words, s.depth, s.line, source.language)
                for s in source.statements
                if name in s.words
            )
            if any(self._declares(i, name) and name not in _promised(source, i) for i in items):
                return True
        is_known = self.stable.before.mentions(name) or is_system_name(name)
        return is_known or self._is_made_by_macro(name) or self.lookup.is_mentioned(name)

    def removed_but_used(self) -> Iterator[NameProblem]:
        """Declarations that the fix takes away, and that the stable code still needs."""
        for key, before in self.stable.old_sections.items():
            after = self.stable.new_sections[key]
            kept = {item.words for item in after}
            for item in (each for each in before if each.words not in kept):
                for name, kind in declared(self.language.name, item.words).items():
                    if key and kind in ("variable", "parameter"):
                        yield from self._orphans(key, name)
                    elif not key and not item.depth and kind != "parameter":
                        yield from self._global_orphans(name)

    def _orphans(self, key: str, name: str) -> Iterator[NameProblem]:
        items = self.stable.new_sections[key]
        for index, item in enumerate(items):
            is_use = name in item.words and (name, "plain") in _uses(self.stable.after, item)
            if is_use and not self._is_local(key, index, name) and not self._is_global(name):
                yield NameProblem(name, item.line, "is still used, and the fix removes it")

    def _global_orphans(self, name: str) -> Iterator[NameProblem]:
        before, after = self.stable.before, self.stable.after
        is_orphan = (_standing(before, name), _standing(after, name)) == ("private", "borrowed")
        if is_orphan and not self._is_supplied_elsewhere(name):
            line = next(
                each.line
                for each in after.excerpt_mentioning(name).statements
                if name in each.words
            )
            yield NameProblem(name, line, "is still used, and the fix removes it")

    def _declares(self, item: SectionStatement, name: str) -> bool:
        return name in item.words and name in declared(self.language.name, item.words)

    def _is_local(self, key: str, index: int, name: str) -> bool:
        """Whether a block that is open at `index` declares `name`."""
        items = self.stable.new_sections[key]
        depth = items[index].depth
        for item in reversed(items[:index]):
            is_open = item.depth < depth or (bool(key) and not item.depth)
            is_beside = item.depth == depth and item.words[0] != "for"
            depth = min(depth, item.depth)
            if self._declares(item, name):
                kind = declared(self.language.name, item.words)[name]
                if is_open or kind == "macro" or (is_beside and kind != "parameter"):
                    return True
        return False

    def _was_used(self, key: str, name: str) -> bool:
        """Whether the function had the name before, from wherever that came."""
        items = [item for item in self.stable.old_sections[key] if name in item.words]
        return any(_is_plain(item.words, name) for item in items) and not any(
            self._declares(item, name) for item in items
        )

    def _is_member(self, name: str) -> bool:
        is_standard = self.language is CPP and name in CPP_MEMBERS
        if self.stable.before.mentions(name) or is_system_name(name) or is_standard:
            return True
        for each in self.lookup.stables:
            for key, index, item in added_items(each):
                if self._declares(item, name):
                    return True
                if name in item.words and _field_by_macro(each.new_sections[key], index) == name:
                    return True
        return any(True for _ in self.lookup.sources_with(name, self.stable.path))

    def _is_global(self, name: str) -> bool:
        if name not in self._globals:
            self._globals[name] = (
                is_system_name(name)
                or _standing(self.stable.after, name) in ("private", "public")
                or _standing(self.stable.before, name) == "borrowed"
                or self._is_made_by_macro(name)
                or self._is_supplied_elsewhere(name)
                or self._is_bound(name)
            )
        return self._globals[name]

    def _is_made_by_macro(self, name: str) -> bool:
        source = self.stable.after
        if any(
            short_name(function.name) == name
            for function in source.excerpt_mentioning(name).functions
        ):
            return True
        macros = (
            each.words for each in source.excerpt_mentioning("##").statements if "##" in each.words
        )
        stems = (stem for words in macros for stem, glue in pairwise(words) if glue == "##")
        return any(len(stem) >= _MIN_STEM and name.startswith(stem) for stem in stems)

    def _is_pasted(self, use: SectionStatement, name: str) -> bool:
        """Whether `name` is an argument of a macro that makes other names of its arguments."""
        macros = (
            each.words
            for each in self.stable.after.excerpt_mentioning("##").statements
            if "##" in each.words
        )
        return use.words[1:3] == ("(", name) and any(use.words[:1] == m[2:3] for m in macros)

    def _is_supplied_elsewhere(self, name: str) -> bool:
        changed = {each.path: each.after for each in self.lookup.stables if each is not self.stable}
        if any(_supplies(source, name, or_borrows=False) for source in changed.values()):
            return True
        sources = self.lookup.sources_with(name, self.stable.path)
        return any(_supplies(source, name, or_borrows=True) for source in sources)

    def _is_bound(self, name: str) -> bool:
        """Whether the fix has it in an enum of another language, whose other names this file uses.

        The build then makes a header of that enum.
        """
        for source in (x.after for x in self.lookup.stables if x.after.language not in (C, CPP)):
            statements = source.excerpt_mentioning(name).statements
            items = [
                (x.parent, d.name) for x in statements for d in x.declares if d.kind == "enumerator"
            ]
            lists = {parent for parent, each in items if each == name}
            names = (each for parent, each in items if parent in lists)
            if any(_standing(self.stable.before, each) == "borrowed" for each in names):
                return True
        return False

    def _is_too_early(self, use: SectionStatement, name: str) -> bool:
        """Whether a static function or variable is used before anything declares it."""
        if self.language is not C or use.words[0] == "#":
            return False
        first, *rest = (
            each
            for each in self.stable.after.excerpt_mentioning(name).statements
            if name in each.words
        )
        is_first = (first.line, first.words) == (use.line, use.words)
        statics = (each.words for each in rest if each.words[0] == "static" and not each.depth)
        kinds = (declared(self.language.name, words).get(name) for words in statics)
        return is_first and any(kind in ("function", "variable") for kind in kinds)


def _supplies(source: Source, name: str, *, or_borrows: bool) -> bool:
    if source.language not in (C, CPP):  # such as configure.ac, which makes config.h
        return or_borrows and source.language is LINES and name.isupper()
    standing = _standing(source, name)
    if standing == "borrowed":
        return or_borrows
    return standing == "public" or (standing == "private" and is_header(source.path))


def _standing(source: Source, name: str) -> _Standing | None:
    """Whether a file defines a global `name`, for itself or for all, or takes it from elsewhere."""
    source = source.excerpt_mentioning(name)
    standing: _Standing | None = None
    shadowed_until = 0
    for statement in (each for each in source.statements if name in each.words):
        kind = _kind(source, statement, name)
        function = source.function_at(statement.line)
        is_local = function is not None and kind in ("variable", "parameter")
        if function and is_local:
            shadowed_until = function.end_line
        elif kind in ("function", "variable") and (not statement.depth or source.language is CPP):
            return "private" if "static" in statement.words else "public"
        elif kind and kind not in ("parameter", "variable", "field"):
            return "private"
        elif not kind and statement.line > shadowed_until and _is_plain(statement.words, name):
            standing = "borrowed"
    return standing


def _kind(source: Source, statement: Statement, name: str) -> str:
    head = source.statements[statement.parent].words if statement.parent >= 0 else ()
    if "enum" in head and heads.is_table(head[:-1]) and statement.words[0] == name:
        return "enumerator"
    return declared(source.language.name, statement.words).get(name, "")


def _is_enumerator(items: Sequence[SectionStatement], index: int, name: str) -> bool:
    head = _head_of(items, index)
    return "enum" in head and heads.is_table(head[:-1]) and items[index].words[0] == name


def _field_by_macro(items: Sequence[SectionStatement], index: int) -> str | None:
    """`open`, for `BIT(open);` among the members of a struct."""
    words = items[index].words
    is_macro = words[0].isupper() and words[1:2] + words[3:] == ("(", ")", ";")
    head = _head_of(items, index) if is_macro else ()
    return words[2] if {"struct", "union"} & set(head) and heads.is_type(head[:-1]) else None


def _head_of(items: Sequence[SectionStatement], index: int) -> tuple[str, ...]:
    depth = items[index].depth
    return next((item.words for item in reversed(items[:index]) if item.depth < depth), ())


def _is_plain(words: Sequence[str], name: str) -> bool:
    pairs = zip(("", *words), words, strict=False)
    return any(word == name and before not in (".", "->", "goto") for before, word in pairs)
