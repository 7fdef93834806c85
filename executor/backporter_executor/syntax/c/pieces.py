"""A quick pass over C or C++ that finds where it can be cut.

    int a;             a cut, before this line
    void f(void) {     a cut
        g();           none: it is inside braces
    }

Each piece between two cuts can be read alone.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

from backporter_executor.base.sequences import common_ends
from backporter_executor.syntax.c.tokens import COMMENT, RAW_STRING_START, STRING

_FLAGS = re.ASCII | re.DOTALL | re.VERBOSE
_UP_TO_PUNCTUATION = re.compile(
    rf"""(?: [^{{}};\#"'/]++ | {COMMENT} | {STRING} | [/'] )*+
         (?: (?P<mark>[{{}};]) (?P<line_end> [ \t]* (?:/\*[^\n*]*\*/[ \t]*|//[^\n\\]*)? \r?\n )?
           | \#[ \t]*(?P<directive>\w*)
             (?: [^\n\\"'/]++ | \\\r?\n | {COMMENT} | {STRING} | [\\/'] )*+
           | \Z )""",
    _FLAGS,
)
_PLAIN = (
    r"""[^{}()\[\];\#"'/\\\n]++ | "(?:[^"\\\n]|\\.)*+" | '(?:[^'\\\n]|\\.)++' | /\*[^*\n]*+\*/"""
)
_GROUP = rf"(?: {_PLAIN} | [({{\[] (?:{_PLAIN})*+ [)}}\]] )"
# Lines of values and closed brackets, two deep at most, that each have a comma. It is compiled
# only for a long file.
_ROW = rf"^ (?=[^\n]*,) (?: {_PLAIN} | [({{\[] {_GROUP}*+ [)}}\]] )*+ (?://[^\\\n]*)? \n"
_ROWS = rf"(?mx) (?:{_ROW})++"
_SHORTEST_TABLE = 32 << 10  # bytes
_REACH = 40  # how many cuts the parameters of an old-style function can span


def cuts(text: str) -> list[int]:
    """Offsets of lines that start outside all comments, braces, #ifs and declarations.

    From the first sign that the count of braces cannot be trusted, there are no more.
    """
    raw_string = RAW_STRING_START.search(text)
    return list(_cuts_from(text, 0, raw_string.start() if raw_string else len(text)))


def cuts_like(text: str, other: str, known: Sequence[int]) -> list[int]:
    """`cuts(text)`, from the `known` cuts of another version. Only what differs is read."""
    if RAW_STRING_START.search(text) or RAW_STRING_START.search(other):
        return cuts(text)
    head, tail = common_ends(text, other)
    kept = max(bisect_right(known, head) - 2 - _REACH, 0)
    found, shift = list(known[:kept]), len(text) - len(other)
    for cut in _cuts_from(text, known[kept], len(text)):
        if cut >= len(text) - tail and has_cut(known, cut - shift):
            return found + [each + shift for each in known[bisect_left(known, cut - shift) :]]
        found.append(cut)
    return found


def table_rows(text: str, within: range) -> Iterator[range]:
    # A blank line ends a run of rows, which rules most code out far sooner than the pattern can.
    longest = max(map(len, text[within.start : within.stop].split("\n\n")))
    if longest >= _SHORTEST_TABLE and not RAW_STRING_START.search(text):
        for run in re.compile(_ROWS).finditer(text, within.start, within.stop):
            is_long = len(run[0]) > _SHORTEST_TABLE
            if is_long and text.rfind("/*", 0, run.start()) <= text.rfind("*/", 0, run.start()):
                yield range(*run.span())


def has_cut(found: Sequence[int], offset: int) -> bool:
    return bisect_left(found, offset) != bisect_right(found, offset)


def _cuts_from(text: str, start: int, end: int) -> Iterator[int]:
    """Each cut from the one at `start` on, once nothing further down can take it back."""
    yield start
    unsure: list[int] | None = None  # the cuts since what may be the head of a function
    branches: list[int] = []  # the depth at each open #if
    depth = 0
    for match in _UP_TO_PUNCTUATION.finditer(text, start, end):
        mark, line_end, directive = match.groups()
        if directive:
            if not _is_in_step(directive, branches, depth):
                break
        elif not depth and "(" in match[0]:
            yield from unsure or ()
            unsure = []
        elif unsure and not depth and mark == "{" and match[0].strip() == "{":
            unsure.clear()  # those lay among the parameters of an old-style function
        if mark != ";":
            depth += (mark == "{") - (mark == "}")
            if depth < 0:
                break
        if depth or branches or not line_end or (mark == "}" and _goes_on(text, match.end())):
            continue
        if unsure is None:
            yield match.end()
        elif len(unsure) < _REACH:
            unsure.append(match.end())
        else:
            yield from (*unsure, match.end())
            unsure = None
    yield from unsure or ()


def _is_in_step(directive: str, branches: list[int], depth: int) -> bool:
    """Follow an #if. False where one of its branches ends at another depth than it began."""
    if directive in ("if", "ifdef", "ifndef"):
        branches.append(depth)
    elif directive in ("else", "elif", "elifdef", "elifndef", "endif") and branches:
        return depth == (branches.pop() if directive == "endif" else branches[-1])
    return True


def _goes_on(text: str, offset: int) -> bool:
    """Whether declarators may follow a `}` on the next line. A blank line says that none do."""
    return not text.startswith(("\n", "\r\n"), offset)
