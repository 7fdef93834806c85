"""A file as a row of units: statements, heads of blocks, braces and directives, or else lines.

    if (n) { /* why */ f(n); }

has the units `if (n)`, `{`, `f(n);` and `}`. The comment lies in the gap before `f`. Units are
matched by their tokens, so layout does not hide a match, and the gaps keep the layout for writing
the result.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from backporter_executor.syntax.model import Statement, Unit
from backporter_executor.syntax.source import Source

_INDENT = re.compile(r"[ \t]*")
OPEN, CLOSE = ("{",), ("}",)
_EMPTY = Unit((";",), range(0), (";",))


class Passage(NamedTuple):
    """The text of some units, with the gaps around them."""

    code: str  # up to the end of the last token
    gap_after: str
    words: tuple[str, ...]  # its tokens


class UnitFile:
    """Text has one character for each byte. What lies between tokens, comments too, is a gap."""

    def __init__(self, source: Source) -> None:
        self.source, self.language = source, source.language
        self.text, self.tokens = source.reading.file.text, source.tokens
        self.units = source.reading.units
        self.keys = [unit.key for unit in self.units]

    def unit(self, index: int) -> Unit:
        """Past either end of the file stands an empty statement."""
        return self.units[index] if 0 <= index < len(self.units) else _EMPTY

    def first_token(self, index: int) -> int:
        return self.units[index].tokens.start if index < len(self.units) else len(self.tokens)

    def gap_span(self, token: int) -> range:
        """Of the text before a token, or after the last."""
        end = self.tokens[token].start if token < len(self.tokens) else len(self.text)
        return range(self.tokens[token - 1].end if token else 0, end)

    def gap(self, token: int) -> str:
        span = self.gap_span(token)
        return self.text[span.start : span.stop]

    def text_span(self, units: range) -> range:
        """Of some units, with the gaps before and after them."""
        first, last = (self.gap_span(self.first_token(n)) for n in (units.start, units.stop))
        return range(first.start, last.stop)

    def offsets(self, units: range) -> range:
        """Of some units, from their first token to their last."""
        last = self.tokens[self.first_token(units.stop) - 1]
        return range(self.tokens[self.first_token(units.start)].start, last.end)

    def text_of(self, units: range) -> Passage:
        start, last = self.text_span(units).start, self.gap_span(self.first_token(units.stop))
        words = tuple(word for unit in self.units[units.start : units.stop] for word in unit.words)
        return Passage(self.text[start : last.start], self.text[last.start : last.stop], words)

    def line(self, index: int) -> int:
        return self.tokens[self.first_token(index)].line if index < len(self.units) else self._last

    def lines_of(self, units: range) -> range:
        """Counted from 0. For no units, the empty place after the line of the one before."""
        stop = self.first_token(units.stop)
        end = self.tokens[stop - 1].end_line if stop else 0
        return range(self.line(units.start) - 1 if units else end, end)

    @cached_property
    def _last(self) -> int:
        return self.text.count("\n")

    def statement_of(self, index: int) -> Statement:
        """The first that reaches the line of a unit."""
        statements = self.source.statements
        found = bisect_left(statements, self.line(index), key=lambda each: each.end_line)
        return statements[min(found, len(statements) - 1)]

    def starts_line(self, index: int) -> bool:
        return not index or "\n" in self.gap(self.first_token(index))

    def indent(self, index: int) -> str:
        """Of the line that a unit starts on."""
        start = self.gap_span(self.first_token(index)).stop
        found = _INDENT.match(self.text, self.text.rfind("\n", max(0, start - 1000), start) + 1)
        return found[0] if found else ""

    def column(self, token: int) -> int:
        start = self.tokens[token].start
        return len(self.text[max(0, start - 1000) : start].rpartition("\n")[2].expandtabs())

    def width(self, index: int) -> int:
        return len(self.indent(index).expandtabs())

    @cached_property
    def functions(self) -> dict[str, list[range]]:
        """The units of each function, by name."""
        lines = [self.line(index) for index in range(len(self.units))]
        found = defaultdict(list)
        for each in self.source.functions:
            span = range(bisect_left(lines, each.start_line), bisect_left(lines, each.end_line + 1))
            found[each.name].append(span)
        return dict(found)

    def function_of(self, span: range) -> tuple[str, range] | None:
        """The innermost function that holds `span`, or both neighbours of an empty one."""
        ends = (span.start, span.stop - 1) if span else (span.start - 1, span.stop)
        first, last = (self._owners.get(index) for index in ends)
        return first if first == last else None

    @cached_property
    def _owners(self) -> dict[int, tuple[str, range]]:
        named = [(name, span) for name, spans in self.functions.items() for span in spans]
        named.sort(key=lambda function: -len(function[1]))
        return {index: function for function in named for index in function[1]}

    @cached_property
    def places(self) -> dict[tuple[str, ...], list[int]]:
        """The units that have each key."""
        found = defaultdict(list)
        for index, key in enumerate(self.keys):
            found[key].append(index)
        return dict(found)

    def is_optional_brace(self, index: int, within: range) -> bool:
        """Whether this is one of two braces in `within` around a body of one statement."""
        opener = self.openers.get(index, index)
        closer = self.closers.get(opener, -1)
        is_body = self.unit(opener).words == OPEN and self.unit(opener - 1).is_head
        is_within = opener in within and closer in within
        may_be = self.language.has_optional_braces and is_body and is_within
        return may_be and self._statement_end(opener + 1) == closer

    def _statement_end(self, start: int) -> int:
        """Just past the statement at `start`, with what its heads govern, but with no `else`."""
        while self.unit(start).is_head:
            start += 1
        return (self.closers.get(start, start) if self.unit(start).words == OPEN else start) + 1

    @cached_property
    def closers(self) -> dict[int, int]:
        """The unit that closes each `{` and #if."""
        return self._nesting[0]

    @cached_property
    def openers(self) -> dict[int, int]:
        return {closer: opener for opener, closer in self.closers.items()}

    def enclosing(self, position: int) -> tuple[int, int]:
        """The `{` and the #if branch that are open before a unit, or -1."""
        return self._nesting[1][position]

    def block_at(self, position: int) -> int:
        """The unit that opened the block before a unit, whichever clause of it that is in."""
        opener = self.enclosing(position)[0]
        while self.unit(opener).role == "clause":
            opener = self.enclosing(opener)[0]
        return opener

    @cached_property
    def _nesting(self) -> tuple[dict[int, int], list[tuple[int, int]]]:
        closers, enclosing = {}, [(-1, -1)]
        # Of each open block and #if: the unit that opened it, and the one that began this branch.
        blocks, ifs = [(-1, -1)], [(-1, -1)]
        for index, unit in enumerate(self.units):
            directive = unit.directive if self.language.has_preprocessor else ""
            stack = ifs if directive else blocks
            if unit.role == "open" or directive.startswith("if"):
                stack.append((index, index))
            elif (unit.role == "clause" or directive.startswith("el")) and len(stack) > 1:
                stack[-1] = stack[-1][0], index
            elif (unit.role == "close" or directive == "endif") and len(stack) > 1:
                closers[stack.pop()[0]] = index
            enclosing.append((blocks[-1][1], ifs[-1][1]))
        return closers, enclosing
