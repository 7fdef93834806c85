"""Functions other than the edited one: those that it calls, and those that call it.

For example:

    routines_named(source, "grow")    # each definition of grow(), with its flow
    sites_in(source, "grow")          # each call of it, with the flow of its caller
"""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from backporter_executor.semantics.definitions import FUNCTION_AS_VALUE, Definition
from backporter_executor.semantics.divergence import line_start, word_pattern
from backporter_executor.semantics.effects import words_of
from backporter_executor.semantics.functions import Body
from backporter_executor.semantics.lookup import Lookup, is_header
from backporter_executor.semantics.phrases import SELVES, Call, calls_in, essence, last_name
from backporter_executor.semantics.sections import SectionStatement, statements_of
from backporter_executor.semantics.signatures import Signature, signature_of, type_and_value
from backporter_executor.semantics.thresholds import (
    DEFINING_FILES,
    SHORT_CALLEE_BYTES,
    TELLING_WORD_LENGTH,
)
from backporter_executor.semantics.uses import imported_names
from backporter_executor.semantics.versions import StableVersions
from backporter_executor.syntax.model import Function, Words, short_name
from backporter_executor.syntax.source import Source

# What stands before a function's name in its head: no operator, and no word that begins a use.
_LEAD_OF_HEAD = re.compile(
    rb"(?![ \t]*(return|if|elif|else|for|while|with|await|throw|raise|new|go|defer|/?\*|//|#)\b)"
    rb"([ \t]*)(func \([^)]*\) |def self\.|[\w \t*&:<>,\[\]()]*[ \t*&:]|)"
)
_LEAD_OF_VALUE = re.compile(rb"()([ \t]*)[\w. ]*")
_VALUES = ("field", "constant", "variable", "macro")
_MAX_LEAD = 200  # bytes; a minified line is longer
# The lines after a head with this indentation: deeper ones, brackets, directives, labels and gaps.
_UNDER_HEAD = rb"[^\n]*(\n(%s[ \t{)][^\n]*|#[^\n]*|\w+:\r?|\r?(?=\n)))*"


class Routine(Body):
    def __init__(self, source: Source, function: Function) -> None:
        super().__init__(statements_of(source, function))
        self.source, self.name = source, function.name

    @cached_property
    def head(self) -> SectionStatement:
        return next((each for each in self.items if each.kind == "function"), self.items[0])

    @cached_property
    def signature(self) -> Signature | None:
        return signature_of(self.source.language, self.head.words, short_name(self.name))

    @property
    def parameters(self) -> list[str]:
        return [each.name for each in self.signature.parameters] if self.signature else []


class Site(NamedTuple):
    caller: Routine
    at: int
    call: Call

    @property
    def item(self) -> SectionStatement:
        return self.caller.items[self.at]


def routines_named(source: Source, name: str) -> list[Routine]:
    source, name = source.excerpt_mentioning(name), name.rstrip("?!")
    return [Routine(source, each) for each in source.functions if short_name(each.name) == name]


def routines_with(source: Source, word: str, *, heads: bool = False) -> list[Routine]:
    """The innermost functions whose bodies have the word, or with `heads` whose heads do."""
    if source.language.blocks == "none" or word.encode("latin-1") not in source.data:
        return []
    source = source.excerpt_mentioning(word)
    users = (each for each in source.statements if word in each.words)
    lines = (each.line for each in users if heads or each.kind != "function")
    return [Routine(source, each) for each in dict.fromkeys(map(source.function_at, lines)) if each]


def sites_in(source: Source, name: str) -> Iterator[Site]:
    for caller in routines_with(source, name):
        for index, item in enumerate(caller.items):
            if name in item.words and item.kind != "function":
                calls = calls_in(source.language, item.words)
                yield from (Site(caller, index, each) for each in calls if each.name == name)


def is_telling(name: str) -> bool:
    """Whether a member of this name is likely to be the same one in any file."""
    return len(words_of(name)) > 1 or len(name) >= TELLING_WORD_LENGTH


def differing_callees(
    lookup: Lookup, stable: StableVersions, call: Call
) -> Iterator[tuple[Routine, Routine]]:
    """Upstream's and the result's definitions of what is called, where their text differs."""
    for path, texts in _homes(lookup, stable, call):
        theirs = lookup.upstream.content(lookup.upstream_path(path))
        if texts != definition_texts(theirs, call.name):
            pairs = _both_versions(lookup, path, call.name)
            is_named = _is_named_for(path, call.owner)
            yield from (x for x in pairs if is_named or _may_reach(lookup, stable, path, x[1]))


def differing_helpers(
    lookup: Lookup, stable: StableVersions, call: Call
) -> Iterator[tuple[Routine, Routine]]:
    """The same for the functions of its own file that a short called function calls in turn."""
    for path, name in _names_under(lookup, stable, call):
        ours = definition_texts(lookup.result.content(path), name)
        theirs = lookup.upstream.content(lookup.upstream_path(path))
        if ours and ours != definition_texts(theirs, name):
            yield from _both_versions(lookup, path, name)


def differing_definitions_under(
    lookup: Lookup, stable: StableVersions, call: Call
) -> Iterator[tuple[Definition, Definition]]:
    """The same for the constants and fields of its own file that such a function uses."""
    for path, name in _names_under(lookup, stable, call):
        sides = (lookup.upstream, lookup.upstream_path(path)), (lookup.result, path)
        glimpses = [
            {x for x in tree.glimpse(at, name) if b"=" in x or b"#" in x} for tree, at in sides
        ]
        is_table = any(each.endswith(b"=") for each in glimpses[1])
        if is_table or (glimpses[0] - glimpses[1] and glimpses[1] - glimpses[0]):
            theirs, ours = (tree.defined_in(at, name) for tree, at in sides)
            if len(theirs) == len(ours) == 1 and ours[0].kind in _VALUES:
                values = {type_and_value(x.language, x.words, name)[1] for x in (*theirs, *ours)}
                if len(values) > 1:
                    yield theirs[0], ours[0]
                elif lost := sorted({*theirs[0].body} - {*ours[0].body}):
                    yield theirs[0]._replace(words=lost[0]), ours[0]


def short_callees(lookup: Lookup, stable: StableVersions, call: Call) -> Iterator[Routine]:
    """What is called, if it is a wrapper or a getter in a file that differs from upstream's."""
    for path, texts in _homes(lookup, stable, call):
        theirs = lookup.upstream.content(lookup.upstream_path(path))
        is_short = len(texts) == 1 and len(texts[0]) <= SHORT_CALLEE_BYTES
        if is_short and lookup.result.content(path) != theirs:
            found = routines_named(lookup.result.source(path), call.name)
            yield from (each for each in found if _may_reach(lookup, stable, path, each))


def _names_under(lookup: Lookup, stable: StableVersions, call: Call) -> Iterator[tuple[str, str]]:
    for routine in short_callees(lookup, stable, call):
        used = {name for each in routine.items if each.depth for name in each.names}
        own = {name for each in routine.items for name in each.language.declared(each)}
        yield from ((routine.source.path, name) for name in sorted(used - own - {call.name}))


def _homes(lookup: Lookup, stable: StableVersions, call: Call) -> Iterator[tuple[str, list[bytes]]]:
    """The files that may define what is called, and may differ, each with the definitions."""
    name = call.name
    # Of `x.get()` the owner is not known, unless `x` is this object, a module or a class.
    has_known_owner = (
        call.owner in {"", "parent", *SELVES, *imported_names(stable.after)}
        or call.owner[0].isupper()
    )
    language, paths = stable.after.language, [stable.path]
    if language.is_standard_name(name):
        return
    if not (has_known_owner or is_telling(name)):
        paths = paths if language.has_static_types and call.owner.isidentifier() else []
        if call.owner.partition(".")[0] in SELVES:
            paths += [x for x in lookup.divergence.having(name) if _is_named_for(x, call.owner)]
    elif call.owner in ("super", "parent") or not definition_texts(stable.after.data, name):
        others = (each.path for each in lookup.stables if each is not stable)
        paths = [*others, *lookup.divergence.having(name)]
        if call.owner in imported_names(stable.after):  # that may be a library
            paths = [each for each in paths if each in lookup.result.around(stable.path)]
    for path in paths[: 4 * DEFINING_FILES]:
        if texts := definition_texts(lookup.result.content(path), name):
            yield path, texts


def _is_named_for(path: str, owner: str) -> bool:
    """As `Db.php` is for `$this->db`."""
    return PurePosixPath(path).stem.lower() == last_name(owner).lower()


def _both_versions(lookup: Lookup, path: str, name: str) -> Iterator[tuple[Routine, Routine]]:
    there = lookup.upstream.source(lookup.upstream_path(path))
    theirs = {each.name: each for each in routines_named(there, name)}
    found = routines_named(lookup.result.source(path), name)
    if len(found) == 1 and found[0].name in theirs:
        yield theirs[found[0].name], found[0]


def _may_reach(lookup: Lookup, stable: StableVersions, path: str, routine: Routine) -> bool:
    """Whether the changed file can call a function that is in the file at `path`."""
    if path == stable.path or path in lookup.result.around(stable.path):
        return True
    words = routine.head.words
    is_private = "private" in words or (
        "static" in words and routine.source.language.has_preprocessor
    )
    is_linked = stable.after.language.has_preprocessor and "::" not in routine.name
    # With no compiler, a file may use a class that it does not import.
    is_loaded = not stable.after.language.has_static_types and is_telling(short_name(routine.name))
    return not is_private and (is_linked or is_loaded)


def definition_texts(data: bytes, name: str) -> list[bytes]:
    """Each line that may head the function, with what is indented under it. Nothing is parsed."""
    found = []
    for use in word_pattern(name).finditer(data):
        start = line_start(data, use.start())
        is_near = use.start() - start < _MAX_LEAD
        is_value = FUNCTION_AS_VALUE.match(data, use.end())
        pattern = _LEAD_OF_VALUE if is_value else _LEAD_OF_HEAD
        if is_near and (lead := pattern.fullmatch(data, start, use.start())):
            inside = re.compile(_UNDER_HEAD % lead[2])
            text = (inside.match(data, start) or use)[0].strip()
            if b"\n" in text or text.endswith(b"}"):
                found.append(b"".join(text.split()))
    return found


def as_given(parameters: list[str], call: Call, path: str) -> str:
    """A variable of the called function as its caller names it. `?` stands for no argument."""
    pairs = zip(parameters, call.arguments, strict=False)
    given = {name: "".join(essence(words)) for name, words in pairs}
    first, dot, rest = path.partition(".")
    return given.get(first, "?") + dot + rest


def files_using(
    lookup: Lookup, stable: StableVersions, name: str, definition: Words
) -> Iterator[tuple[Source, Source]]:
    """Upstream's and the result's version of each file that may use the name otherwise."""
    result, upstream = lookup.result, lookup.upstream
    paths = [stable.path]
    is_private = definition[0] == "static" and not is_header(stable.path)
    is_private &= stable.after.language.has_preprocessor
    if not is_private:
        changed = (each.path for each in lookup.stables if each is not stable)
        paths += [*changed, *lookup.divergence.using_otherwise(name)]
    word = name.encode("latin-1")
    for path in paths:
        there, data = lookup.upstream_path(path), result.content(path)
        if word in data and data != upstream.content(there):
            has_namesake = path != stable.path and any(
                each.kind != "key" and each.words[-1] != ";"
                for each in result.defined_in(path, name)
            )
            if not has_namesake:
                yield upstream.source(there), result.source(path)
