"""What a statement does, in a form that is the same for two spellings of it.

if (p == NULL || (size_t) n > max)      the same gist
if (n > max || !p)
log_debug("too long");                  none: it does nothing that other code depends on
"""

from collections.abc import Hashable, Mapping
from itertools import takewhile

from backporter_executor.semantics.conduct import new_error, spelled
from backporter_executor.semantics.functions import THROWS, Body
from backporter_executor.semantics.outcomes import constant_returned
from backporter_executor.semantics.questions import question_of
from backporter_executor.semantics.sections import SectionStatement
from backporter_executor.semantics.signatures import signature_of
from backporter_executor.syntax.model import Words

_QUALIFIERS = frozenset(
    "const volatile static final struct inline pub crate public private protected freeze".split()  # noqa: SIM905
)
_INFORMING = frozenset({"derive", "allow", "doc", "Override", "Deprecated", "SuppressWarnings"})
_NUMBERS = frozenset("signed unsigned char short int long float double".split())  # noqa: SIM905


def is_idle(body: Body, index: int) -> bool:
    """Messages and assertions are, and what other checks compare: heads, imports and #if."""
    item = body.items[index]
    words = item.words
    if item.is_mark or item.kind in ("function", "import") or set(words) <= {"}", ")", ";"}:
        return True
    if item.is_directive:
        return words[1:2] != ("define",)
    if item.kind == "attribute":
        return not _INFORMING.isdisjoint(words)
    is_prototype = not item.depth and words[-2:] == (")", ";") and "=" not in words
    if is_prototype and item.language.has_preprocessor:
        return True
    return body.only_reports(index) or "assert" in words[0].lower()


def gist_of(body: Body, index: int, spellings: Mapping[str, str], *, is_local: bool) -> Hashable:
    """Of a local's type, only whether it is a pointer or an array counts."""
    item, made = body.items[index], body.assignments[index]
    words = item.words
    if is_idle(body, index):
        return ()
    if words[0] in THROWS and not body.is_conditional(index):
        return words[0]  # whatever its message
    if error := new_error(words):
        return error
    if is_local and item.kind == "plain" and item.language.declared(item):
        shape = [word for word in takewhile("=".__ne__, words) if word in ("*", "[")]
        words = (*shape, *made.targets, "=", *made.value) if made else ()
    own = {name: f"parameter{n}" for n, name in enumerate(macro_parameters(item))}
    words = _without_casts(spelled(item, words, {r"'\0'": "0", **spellings, **own}))
    words = tuple(word for word in words if word not in _QUALIFIERS and word.strip())
    # Of `crate::wire::parse`, the start says only where the module is kept in that version.
    words = tuple(x for i, x in enumerate(words) if words[i + 1 : i + 4 : 2] != ("::", "::"))
    if item.language.blocks == "keywords":  # Ruby's `:size => 1` is `size: 1`, and may be frozen
        words = tuple(word.lstrip(":") for word in words if word not in (":", "=>", "."))
    return words and (constant_returned(words) or (item.kind, question_of(words)))


def macro_parameters(item: SectionStatement) -> list[str]:
    signature = (
        item.is_directive
        and item.words[3:4] == ("(",)
        and signature_of(item.language, item.words, item.words[2])
    )
    return [each.name for each in signature.parameters] if signature else []


def _without_casts(words: Words) -> Words:
    """Those to a number, in the languages that write them in brackets before it."""
    kept: list[str] = []
    for word in words:
        start = len(kept)
        while word == ")" and start and _names_a_number(kept[start - 1]):
            start -= 1
        if 0 < start < len(kept) and kept[start - 1] == "(" and kept[start - 2] != "sizeof":
            del kept[start - 1 :]
        else:
            kept.append(word)
    return tuple(kept)


def _names_a_number(word: str) -> bool:
    return word in _NUMBERS or word.endswith("_t")
