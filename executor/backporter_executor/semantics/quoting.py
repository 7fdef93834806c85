"""Statements as a finding's message shows them.

For example:

    if ( ! p -> size )                     `if(!p->size)`
    two that differ only after 80 bytes    `...mode, size, 4);` and `...mode, size, 8);`
"""

from backporter_api.text import one_line
from backporter_executor.base.sequences import common_ends
from backporter_executor.base.textfile import decode_text
from backporter_executor.syntax.model import Words

_MAX_BYTES = 80
_LEAD = 24  # the characters that are shown before the first difference

_JOINING = frozenset({"->", ".", "::", "?."})
_NO_SPACE_AFTER = _JOINING | {"(", "[", "#", "!"}
_NO_SPACE_BEFORE = _JOINING | {";", ",", ")", "]"}
_OPENING = frozenset({"(", "["})
_BEFORE_AN_OPERAND = frozenset(
    "( [ , ? : = += -= |= &= == != < <= >= && || + - / % | ^ << return".split()  # noqa: SIM905
)


def quotation(words: Words) -> str:
    """Spaced about as a person writes it."""
    return _quoted(_text(words))


def quotation_beside(words: Words, other: Words) -> str:
    """A long statement is quoted from shortly before it first differs from the `other`."""
    own, others = _text(words), _text(other)
    shared = common_ends(own, others)[0]
    is_cut = max(len(own), len(others)) > _MAX_BYTES
    is_hidden = own != others and is_cut and shared > _MAX_BYTES - _LEAD
    return _quoted(f"...{own[shared - _LEAD :]}" if is_hidden else own)


def _text(words: Words) -> str:
    parts = []
    for earlier, last, word in zip(("(", "(", *words), ("(", *words), words, strict=False):
        is_unary = last in ("&", "*", "-") and earlier in _BEFORE_AN_OPERAND
        is_applied = word in _OPENING and last not in _BEFORE_AN_OPERAND
        is_tight = last in _NO_SPACE_AFTER or word in _NO_SPACE_BEFORE or is_unary or is_applied
        parts.append(word if is_tight else f" {word}")
    return decode_text("".join(parts).encode("latin-1"))


def _quoted(text: str) -> str:
    return f"`{one_line(text, _MAX_BYTES)}`"
