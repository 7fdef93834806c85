"""A file as sections that are judged one by one: each function, and all that lies outside them.

    #include <a.h>                 ""        #include <a.h>, <function> parse
    int parse(int n) {       ->    "parse"   int parse(int n) {, <body>, return n;
        return n;
    }

So a function that has moved within its file is still the same section.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from backporter_executor.base.findings import Finding
from backporter_executor.semantics.quoting import quotation, quotation_beside
from backporter_executor.syntax.expressions import variables
from backporter_executor.syntax.language import Language
from backporter_executor.syntax.model import Declaration, Function, Statement, StatementKind
from backporter_executor.syntax.source import Source

TOP_LEVEL = ""
_FUNCTION_MARK = "<function>"
_BODY_MARK = "<body>"

KnownLines = Sequence[tuple[int, int]] | None


class SectionStatement(NamedTuple):
    """A statement, with its depth and conditions counted from the start of its section."""

    words: tuple[str, ...]
    depth: int
    line: int
    language: Language
    conditions: tuple[str, ...] = ()
    kind: StatementKind = "plain"
    declares: tuple[Declaration, ...] = ()
    is_known: bool = True  # False where a patch does not show what upstream's file holds

    @property
    def names(self) -> set[str]:
        return self.language.names_in(self.words)

    @property
    def variables(self) -> set[str]:
        return variables(self.language, self.words)

    @property
    def is_directive(self) -> bool:
        return self.words[0] == "#" and self.kind in ("directive", "import")

    @property
    def is_mark(self) -> bool:
        return self.words[0] in (_FUNCTION_MARK, _BODY_MARK)

    @property
    def is_body_mark(self) -> bool:
        return self.words[0] == _BODY_MARK

    @property
    def quoted(self) -> str:
        return quotation(self.words[self.words[:1] == (_FUNCTION_MARK,) :])

    def quoted_beside(self, other: "SectionStatement") -> str:
        """As `quoted`, but sure to show where it first differs from `other`."""
        return self.quoted if self.is_mark else quotation_beside(self.words, other.words)


Sections = dict[str, list[SectionStatement]]


def finding_at(source: Source, line: int, code: str, text: str) -> Finding:
    function = source.excerpt_at_line(line).function_at(line) if line else None
    return Finding(code, source.path, f"in {function.name}, {text}" if function else text, line)


def function_of(key: str) -> str:
    return key.partition(" ")[0]


class Splitter:
    """Splits the versions of one file alike.

    A function that a change adds or removes stays among the top level, since its place there is
    part of the change. Any other leaves a mark behind. Functions of one name are told apart by
    their heads and #if branches.
    """

    def __init__(self, changes: Collection[tuple[Source, Source]]) -> None:
        self._shared_names = {
            name
            for source in {source for change in changes for source in change}
            for name, count in Counter(each.name for each in _outermost(source)).items()
            if count > 1
        }
        self._inline = {key for old, new in changes for key in self._keys(old) ^ self._keys(new)}

    def split(self, source: Source, known: KnownLines = None) -> Sections:
        statements, start = source.statements, 0
        sections: Sections = {TOP_LEVEL: []}
        for function in _outermost(source):
            if (key := self._key(source, function)) in self._inline:
                continue
            span = function.statements
            head = statements[span.start]
            mark = head._replace(words=(_FUNCTION_MARK, function.name), kind="plain", declares=())
            sections[TOP_LEVEL] += _items(
                source.language, [*statements[start : span.start], mark], known
            )
            sections.setdefault(key, []).extend(statements_of(source, function, known))
            start = span.stop
        sections[TOP_LEVEL] += _items(source.language, statements[start:], known)
        return sections

    def _keys(self, source: Source) -> set[str]:
        return {self._key(source, function) for function in _outermost(source)}

    def _key(self, source: Source, function: Function) -> str:
        if function.name not in self._shared_names:
            return function.name
        head = source.statements[function.statements.start]
        details = _signature(source, function) if source.language.has_overloads else ()
        return " ".join((function.name, *head.conditions[-1:], *details))


def statements_of(
    source: Source, function: Function, known: KnownLines = None
) -> list[SectionStatement]:
    """As its section would have them, also for a function that lies in another."""
    statements = source.statements[function.statements.start : function.statements.stop]
    return _with_body_mark(_items(source.language, statements, known, statements[0]))


def comparison_keys(items: Iterable[SectionStatement]) -> list[tuple[tuple[str, ...], int]]:
    return [item[:2] for item in items]


def _signature(source: Source, function: Function) -> tuple[str, ...]:
    """What tells namesakes apart: the head, or a decorator such as Python's `@size.setter`."""
    statements = (source.statements[index] for index in function.statements)
    is_told_by_decorator = source.language.last_definition_wins
    return next(
        each for each in statements if is_told_by_decorator or each.kind != "attribute"
    ).words


def _outermost(source: Source) -> Iterator[Function]:
    end = 0
    for function in source.functions:
        if function.statements.start >= end:
            end = function.statements.stop
            yield function


def _with_body_mark(items: list[SectionStatement]) -> list[SectionStatement]:
    """A mark heads the body, so that it is the same block however the function is declared."""
    end = next((index for index, item in enumerate(items) if item.depth), len(items))
    mark = items[end - 1]._replace(words=(_BODY_MARK,), kind="plain", declares=())
    return [*items[:end], mark, *items[end:]]


def _items(
    language: Language,
    statements: Iterable[Statement],
    known: KnownLines,
    head: Statement | None = None,
) -> list[SectionStatement]:
    depth, branches = (head.depth, len(head.conditions)) if head else (0, 0)
    return [
        SectionStatement(
            each.words,
            each.depth - depth,
            each.line,
            language,
            each.conditions[branches:],
            each.kind,
            each.declares,
            known is None
            or any(start < each.end_line and each.line <= end for start, end in known),
        )
        for each in statements
    ]


def section_of(source: Source, statements: Iterable[Statement]) -> list[SectionStatement]:
    """Statements that lie outside any function."""
    return _items(source.language, statements, None)
