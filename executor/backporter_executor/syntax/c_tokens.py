"""The tokens of C and C++.

A grammar's tree will not serve here: it leaves the bodies of macros whole, and guesses wherever a
macro or an #ifdef breaks the syntax.
"""

import re
import sys
from typing import cast

from backporter_executor.syntax.model import Token, TokenKind

KEYWORDS = frozenset(
    """auto break case char const continue default do double else enum extern float for goto if
    inline int long register restrict return short signed sizeof static struct switch typedef union
    unsigned void volatile while bool true false nullptr alignas alignof asm typeof static_assert
    thread_local constexpr catch class const_cast consteval constinit co_await co_return co_yield
    decltype delete dynamic_cast explicit final friend mutable namespace new noexcept operator
    override private protected public reinterpret_cast requires static_cast template this throw try
    typeid typename using virtual and or not""".split()  # noqa: SIM905
)

COMMENT = r"(?: /\*.*?(?:\*/|\Z) | //(?:\\\r?\n|[^\r\n]|\r(?!\n))* )"
STRING = r"""(?: "(?:\\\r\n|\\.|[^"\\\n])*+"? | '(?:\\.|[^'\\\n]){1,12}' )"""
NAME = r"[A-Za-z_$\x80-\xff][\w$\x80-\xff]*"
NUMBER = r"\.?\d(?:[eEpP][+-]|'\w|[\w.])*"
_RAW = r"""R"(?P<fence>[^\s()\\"]{0,16})\(.*?(?:\)(?P=fence)"|\Z)"""
_OPERATOR = r"""\.\.\. | <<= | >>= | -> | :: | \+\+ | -- | << | >> | && | \|\| | \#\#
    | [-+*/%&|^<>=!]= | \\(?![ \t]*\r?\n) | [^\s\\]"""
_TOKEN = re.compile(
    rf"""(?P<comment>{COMMENT}) | (?P<string> (?:u8|[uUL])? (?:{_RAW}|{STRING}) )
       | (?P<name>{NAME}) | (?P<number>{NUMBER}) | (?P<operator>{_OPERATOR}) | \n""",
    re.ASCII | re.DOTALL | re.VERBOSE,
)


def tokenize(text: str, start: int = 0, end: int = sys.maxsize, line: int = 1) -> list[Token]:
    """Tokens and comments. Any text will do, a few lines out of a file included."""
    tokens = []
    for match in _TOKEN.finditer(text, start, end):
        if (kind := match.lastgroup) is None:
            line += 1
            continue
        word = match[0]
        tokens.append(Token(word, cast(TokenKind, kind), line, match.start()))
        if kind == "comment" or kind == "string":
            line += word.count("\n")
    return tokens


def is_name(word: str) -> bool:
    return word.isidentifier() and word not in KEYWORDS
