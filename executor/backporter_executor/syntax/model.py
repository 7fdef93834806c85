"""The parts of a source file. Lines count from 1, and offsets are in bytes."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

TokenKind = Literal["name", "number", "string", "operator", "comment"]


class Token(NamedTuple):
    text: str  # one character for each byte (Latin-1), so that any encoding survives
    kind: TokenKind  # keywords are names, and Python's docstrings are comments
    line: int
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def end_line(self) -> int:
        return self.line + self.text.count("\n")


class Statement(NamedTuple):
    """A simple statement, a directive, an item of a table, or the head of a block.

    Two files with the same `words` and `depth` throughout differ in layout and comments alone.
    """

    words: tuple[str, ...]
    line: int
    end_line: int
    depth: int
    parent: int  # the index of the statement that heads its block, or -1
    conditions: tuple[str, ...] = ()  # the #if branches that it lies in, outermost first


@dataclass(frozen=True, slots=True)
class Function:
    name: str  # with its classes, as in Parser::feed or Session.send
    start_line: int
    end_line: int
    statements: range  # indexes of its head and body


@dataclass(frozen=True)
class Outline:
    statements: list[Statement]
    functions: list[Function]  # in the order that they start


@dataclass(frozen=True)
class Symbol:
    path: str
    start_line: int
    end_line: int
    kind: str  # function, class, struct, union, enum, enumerator, type, macro, variable, field...
    text: str
    name: str = ""
