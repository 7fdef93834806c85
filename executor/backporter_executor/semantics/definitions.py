"""What a name is defined as outside any function, in one tree with the fix in it.

    tree.near(source, "STORE_MAX")    # [Definition("store.h", 3, "macro", "", ("#", "define", ...

A name may have several definitions: overloads, #if branches, or fields of different types.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import islice
from typing import NamedTuple

from backporter_executor.git.store import Store
from backporter_executor.semantics.divergence import line_start, word_pattern
from backporter_executor.semantics.neighbours import Neighbours
from backporter_executor.semantics.outcomes import constant_returned
from backporter_executor.semantics.phrases import closing
from backporter_executor.semantics.thresholds import DEFINING_FILES, DEFINITION_BYTES
from backporter_executor.syntax.language import Language
from backporter_executor.syntax.model import Statement, Words, short_name
from backporter_executor.syntax.registry import language_of
from backporter_executor.syntax.scopes import block_of
from backporter_executor.syntax.source import Source

CALLABLE = frozenset({"function", "method"})
_CONSTRUCTORS = frozenset({"__init__", "constructor", "__construct"})
_CONSTRUCTOR = re.compile(rf"\b(?:{'|'.join(sorted(_CONSTRUCTORS))})\s*\([^)]*".encode())
_RECORDS = frozenset({"struct", "union", "class", "enum"})
# What stands before a name on a line that only uses it.
_USE = re.compile(rb"[.=!|?]|->|\b(return|if|while|case|new|throw|raise)\b|^\s*(/?\*|//)")
# What follows the name in `exports.parse = function (text)`.
FUNCTION_AS_VALUE = re.compile(rb" *= *(async +)?(function\b|\([^()]*\) *=>)")
INCLUDE_GUARD = re.compile(r"#?\s*ifndef\s+(?!HAVE_)\w+_H(?:H|PP)?_*(?:INCLUDED)?")
# Most attributes only inform a compiler or a reader. These leave code out, or change its calls.
_ACTING_ATTRIBUTE = re.compile(
    r"^#\[cfg\(|^@[\w.]*(?i:cache|memoize|property|staticmethod|contextmanager|coroutine)"
)
_END_OF_MACRO = re.compile(rb"(?<![\\\r])\r?\n")
_END_OF_HEAD = re.compile(rb"[;{]\s|:\r?\n|\n\r?\n")


class Definition(NamedTuple):
    path: str
    line: int
    kind: str
    owner: str  # the type that it is a member of
    words: Words
    language: Language
    body: tuple[Words, ...] = ()  # the constants that a function returns, or a table's items
    setting: frozenset[str] = frozenset()  # see `setting_at`


class Tree:
    """`changed` has the files that the fix edits, as it leaves them, by their paths in `tree`."""

    def __init__(self, store: Store, tree: str, changed: Mapping[str, Source]) -> None:
        self.neighbours, self._changed = Neighbours(store, tree), changed
        self.defined_in = cache(self._defined_in)
        self.around = cache(self._around)
        self.source, self.glimpse = cache(self._source), cache(self._glimpse)

    def near(self, path: str, name: str) -> list[Definition]:
        """In the changed file at `path`, and in the files whose names it can use."""
        return self.among([path, *self.around(path)], name)

    def among(self, paths: Iterable[str], name: str) -> list[Definition]:
        likely = islice((each for each in paths if self.glimpse(each, name)), DEFINING_FILES)
        return [each for path in likely for each in self.defined_in(path, name)]

    def _glimpse(self, path: str, name: str) -> list[bytes]:
        """The text of what may be definitions. Where two trees agree in it, neither is parsed."""
        data, word, found = self.content(path), name.encode("latin-1", "replace"), []
        for use in word_pattern(name).finditer(data) if word in data else ():
            start = line_start(data, use.start())
            lead = data[start : use.start()]
            if not _USE.search(lead) or FUNCTION_AS_VALUE.match(data, use.end()):
                text = data[start : use.end() + DEFINITION_BYTES]
                end = _END_OF_MACRO if b"#" in lead else _END_OF_HEAD
                found.append(text if b";" in lead else b"".join(end.split(text, 1)[0].split()))
        if found and word[:1].isupper() and any(each.encode() in data for each in _CONSTRUCTORS):
            found += _CONSTRUCTOR.findall(data)
        return found

    def content(self, path: str) -> bytes:
        return self._changed[path].data if path in self._changed else self.neighbours.content(path)

    def _source(self, path: str) -> Source:
        if path in self._changed:
            return self._changed[path].whole
        return Source.of(path, self.content(path), language_of(path))

    def _around(self, path: str) -> list[str]:
        own = self.neighbours.of(self.source(path), path)
        return list(dict.fromkeys([*own, *(each for each in self._changed if each != path)]))

    def _defined_in(self, path: str, name: str) -> list[Definition]:
        source = self.source(path)
        if source.language.blocks == "none":
            return []
        if source.language.can_be_cut and not self.glimpse(path, name):
            return []  # spares the parse of each function that only uses the name
        return list(definitions_in(source.excerpt_mentioning(name), name, path))


def definitions_in(source: Source, name: str, path: str) -> Iterator[Definition]:
    statements, language = source.statements, source.language
    if not language.has_static_types:
        made = (s for s in statements if s.words[:3] == ("define", "(", f'"{name}"'))  # as in PHP
        for each in made:
            words = name, "=", *each.words[4 : closing(each.words, 1)]
            yield Definition(path, each.line, "constant", "", words, language)
    for index in (i for i, each in enumerate(statements) if name in each.words):
        statement = statements[index]
        if not (kind := _kind(source, index, name)):
            continue
        inside = [statements[i] for i in block_of(statements, index)[1:]]
        if kind in CALLABLE or statement.kind == "function":
            body = {constant_returned(each.words) for each in inside} - {()}
            kind = kind if kind in CALLABLE else "function"
        elif kind == "enumerator" and "=" not in statement.words:
            body = {each.words[:1] for each in statements[statement.parent + 1 : index]}
        else:
            body = {each.words for each in inside}
        owner = _owner(source, index, name)
        for each in inside if kind == "type" else ():
            if each.parent == index and each.kind == "function" and _CONSTRUCTORS & {*each.words}:
                head = tuple(name if word in _CONSTRUCTORS else word for word in each.words)
                yield Definition(path, each.line, "function", owner, head, language)
        kind = "field" if owner and kind == "variable" else kind
        facts = tuple(sorted(body)), setting_at(source, statement.line)
        yield Definition(path, statement.line, kind, owner, statement.words, language, *facts)


def setting_at(source: Source, line: int) -> frozenset[str]:
    """The #if branches and the attributes that decide whether a statement is built, or how it runs.

    Those of the types and modules around it count too.
    """
    statements = source.statements
    index = min(bisect_left(statements, line, key=lambda each: each.line), len(statements) - 1)
    found = {each for each in statements[index].conditions if not INCLUDE_GUARD.fullmatch(each)}
    while index >= 0:
        above = index - 1
        while above >= 0 and statements[above].kind == "attribute":
            if _ACTING_ATTRIBUTE.search(text := "".join(statements[above].words)):
                found.add(text)
            above -= 1
        index = statements[index].parent
    return frozenset(found)


def _kind(source: Source, index: int, name: str) -> str:
    """Empty for a use, a local or an import."""
    statement = source.statements[index]
    head = source.statements[statement.parent] if statement.parent >= 0 else None
    if head and "enum" in head.words and statement.words[0] == name:
        return "enumerator"
    if head and head.words[-1] == "{" and statement.words[:2] == (name, ":"):
        return "field" if source.language.has_static_types and head.kind == "type" else "key"
    is_local = any(each.kind == "function" for each in _heads(source, statement))
    if is_local and statement.kind not in ("function", "directive"):
        return ""
    declaration = source.language.declared(statement).get(name)
    if head and statement.kind == "function" and name in source.language.declared(head):
        return "method"  # a constructor with the name of its class
    if statement.kind == "function" and not (declaration or is_local):
        return "method" if statement.words[statement.words.index(name) + 1 :][:1] == ("=",) else ""
    if (
        not declaration
        or declaration.kind in ("import", "parameter")
        or declaration.reach == "inner"
    ):
        return ""
    return declaration.kind


def _heads(source: Source, statement: Statement) -> Iterator[Statement]:
    while statement.parent >= 0:
        statement = source.statements[statement.parent]
        yield statement


def _owner(source: Source, index: int, name: str) -> str:
    statement, language = source.statements[index], source.language
    function = source.function_at(statement.line)
    if statement.kind == "function" and function and short_name(function.name) == name.rstrip("?!"):
        return str(["", "", *re.findall(r"\w+", function.name)][-2])
    head = next(_heads(source, statement), None)
    if (
        not head
        or statement.kind == "directive"
        or not (head.kind == "type" or _RECORDS & {*head.words})
    ):
        return ""
    names = [*language.declared(head), *filter(language.is_name, head.words)]
    after = block_of(source.statements, statement.parent).stop
    if head.words[0] == "typedef" and after < len(source.statements):  # it is named at its end
        names = [*filter(language.is_name, source.statements[after].words), *names]
    return names[0] if names else ""
