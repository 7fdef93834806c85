"""A quick pass over C or C++ that finds where it can be cut, and which names it holds."""

import re

from backporter_executor.syntax.c_tokens import COMMENT, NAME, NUMBER, STRING, tokenize

_FLAGS = re.ASCII | re.DOTALL | re.VERBOSE
_UP_TO_PUNCTUATION = re.compile(
    rf"""(?: [^{{}};\#"'/]++ | {COMMENT} | {STRING} | [/'] )*+
         (?: (?P<mark>[{{}};]) (?P<line_end> [ \t]* (?:/\*[^\n*]*\*/[ \t]*|//[^\n\\]*)? \r?\n )?
           | \#[ \t]*(?P<directive>\w*)
             (?: [^\n\\"'/]++ | \\\r?\n | {COMMENT} | {STRING} | [\\/'] )*+
           | \Z )""",
    _FLAGS,
)
_NAMES = re.compile(
    rf"{COMMENT} | (?:u8|[uUL])?{STRING} | ({NAME}) [ \t]* | {NUMBER} | \s+", _FLAGS
)
_RAW_STRING = re.compile(r'R"[^\s()\\"]{0,16}\(')


def cuts(text: str) -> list[int]:
    """Offsets of lines that start outside all comments, braces, #ifs and declarations.

    From the first sign that the count of braces cannot be trusted, there are no more.
    """
    found = [0]
    branches: list[int] = []  # the depth at each open #if
    depth, last_head = 0, 1
    raw_string = _RAW_STRING.search(text)
    for match in _UP_TO_PUNCTUATION.finditer(
        text, 0, raw_string.start() if raw_string else len(text)
    ):
        mark, line_end, directive = match.group("mark", "line_end", "directive")
        if directive in ("if", "ifdef", "ifndef"):
            branches.append(depth)
        elif directive in ("else", "elif", "elifdef", "elifndef", "endif") and branches:
            if depth != (branches.pop() if directive == "endif" else branches[-1]):
                break
        elif not depth and "(" in match[0]:
            last_head = len(found)
        elif not depth and mark == "{" and match[0].strip() == "{":
            del found[last_head:]  # those lay among the parameters of an old-style function
        depth += (mark == "{") - (mark == "}")
        if depth < 0:
            break
        if line_end and not depth and not branches and not _goes_on(text, match):
            found.append(match.end())
    return found


def names(text: str, start: int) -> frozenset[str]:
    if _RAW_STRING.search(text):
        return frozenset(each.text for each in tokenize(text, start) if each.kind == "name")
    return frozenset(_NAMES.findall(text, start)) - {""}


def _goes_on(text: str, match: re.Match[str]) -> bool:
    """Whether declarators may follow a `}` on the next line. A blank line says that none do."""
    return match["mark"] == "}" and not text.startswith(("\n", "\r\n"), match.end())
