"""What a function's head asks of its callers, and what a declaration says of a name.

    static int fits(size_t used, size_t room)     two parameters of `size_t`, and it returns `int`
    async def inside(root, path, follow=True):    two that are required, and it must be awaited

Where a language lets a type be left out, two are compared only if both are given.
"""

from itertools import pairwise
from typing import NamedTuple

from backporter_executor.semantics.effects import words_of
from backporter_executor.semantics.phrases import Call, calls_in, closing, items_of
from backporter_executor.syntax.language import Language
from backporter_executor.syntax.model import Words
from backporter_executor.syntax.roles import BRACKET_DEPTH

# These change nothing for one who only uses the name.
_INCIDENTAL = frozenset(
    """const static extern inline register volatile struct enum union class final public private
    protected pub crate export default abstract virtual override explicit constexpr synchronized
    transient native noexcept unsafe async func fn function def let var mut readonly std :: ; : {
    ->""".split()  # noqa: SIM905
)
_SYNONYMS = {"interface": "any"}  # Go's `interface{}`
_RECEIVERS = frozenset({"self", "cls"})
_SPREADS = frozenset({"...", "*", "**"})
_SAY_NO_TYPE = frozenset({"optional", "none", "null", "undefined", "union", "typing", "t"})
# The last word of a parameter's name may say what it counts. Those in one list are rivals.
_MEANINGS = (
    ("end stop last", "len length size count"),
    ("ms msec millis milliseconds", "sec secs seconds", "us usec micros", "ns nsec nanos"),
    ("bits", "bytes", "kb", "mb", "words", "chars"),
)


class Parameter(NamedTuple):
    name: str
    type: Words
    is_required: bool
    default: Words = ()
    is_reference: bool = False  # as PHP's `&$text`


class Signature(NamedTuple):
    parameters: tuple[Parameter, ...]
    takes_more: bool
    is_async: bool
    result: Words
    throws: Words = ()  # Java's list, or `noexcept`

    def untyped(self) -> "Signature":
        bare = tuple(each._replace(type=()) for each in self.parameters)
        return self._replace(parameters=bare, result=())

    def unnamed(self) -> "Signature":
        return self._replace(parameters=tuple(each._replace(name="") for each in self.parameters))

    def takes(self, call: Call) -> bool:
        if any(
            each[:1] and (each[0] in ("...", "**") or each[-1] == "...") for each in call.arguments
        ):
            return True
        names = {each.name for each in self.parameters}
        is_enough = len(call.arguments) >= sum(each.is_required for each in self.parameters)
        is_known = len(call.arguments) <= len(self.parameters) and keywords_of(call) <= names
        return is_enough and (self.takes_more or is_known)


def keywords_of(call: Call) -> set[str]:
    return {each[0] for each in call.arguments if each[1:2] in (("=",), (":",))}


def signature_of(language: Language, words: Words, name: str = "") -> Signature | None:
    """Of the function `name` in this head or prototype, or else of the first that it names."""
    if (bracket := _list_start(language, words, name)) is None:
        return None
    end = closing(words, bracket)
    items = [each for each in items_of(words[bracket + 1 : end]) if each not in (("void",), ("/",))]
    if items and _RECEIVERS.intersection(items[0]):
        items = items[1:]
    is_typed = language.has_static_types and words[0] != "#"
    more = [i for i in items if "..." in i or (not is_typed and i[0] in _SPREADS and len(i) > 1)]
    named = [each for each in items if each not in more and each[0] != "*"]
    named = [each for each in named if each[0] != "&" or language.blocks != "keywords"]  # a block
    parameters = [_parameter(language, each, is_typed=is_typed) for each in named]
    for index in reversed(range(len(parameters) - 1)):
        if len(named[index]) == 1 and language.types_follow_names:  # as in Go's `a, b int`
            parameters[index] = parameters[index]._replace(type=parameters[index + 1].type)
    after = tuple(word for word in words[end + 1 :] if word not in ("{", ";"))
    result = _result(language, words, bracket, end) if is_typed else ()
    if not is_typed and after[:1] in ((":",), ("->",)):
        result = _hint(after)
    throws = next((after[i:] for i, w in enumerate(after) if w in ("throws", "noexcept")), ())
    return Signature(tuple(parameters), bool(more), "async" in words[:bracket], result, throws)


def types_differ(one: Words, other: Words) -> bool:
    """`Self` and `auto` stand for a type that is not written there, so they differ from none."""
    return bool(one and other) and one != other and {one, other}.isdisjoint([("Self",), ("auto",)])


def how_calls_differ(call: Call, theirs: Signature, ours: Signature, *, uses_result: bool) -> str:
    """Why a call that suits upstream's function may not suit ours. Empty if it does."""
    given = len(call.arguments) - len(keywords_of(call))
    pairs = list(zip(theirs.parameters[:given], ours.parameters[:given], strict=False))
    moved = ({a.name for a, b in pairs if a.name != b.name}) & {p.name for p in ours.parameters}
    required = [sum(each.is_required for each in side.parameters) for side in (theirs, ours)]
    if theirs.takes(call) and not ours.takes(call):
        return "takes other arguments"
    if theirs.takes_more and ours.takes_more and required[0] != required[1]:
        return "takes other arguments"
    if moved - {""}:
        return "takes its arguments in another order"
    if any(types_differ(a.type, b.type) or a.is_reference != b.is_reference for a, b in pairs):
        return "takes arguments of other types"
    if any(_mean_otherwise(a.name, b.name) for a, b in pairs):
        return "takes an argument of another meaning"
    defaults = {each.name: each.default for each in ours.parameters}
    left_out = (each for each in theirs.parameters[given:] if each.name not in keywords_of(call))
    if any(types_differ(each.default, defaults.get(each.name, ())) for each in left_out):
        return "has another default for an argument"
    if theirs.is_async != ours.is_async:
        return "is async" if ours.is_async else "is not async"
    if set(ours.throws) - {*theirs.throws, "noexcept"}:
        return "throws more"
    return (
        "returns another type" if uses_result and types_differ(theirs.result, ours.result) else ""
    )


def _mean_otherwise(one: str, other: str) -> bool:
    lasts = ["".join(words_of(name)[-1:]) for name in (one, other)]
    for rivals in _MEANINGS:
        found = {n for last in lasts for n, each in enumerate(rivals) if last in each.split()}
        if len(found) > 1:
            return True
    return False


def _hint(words: Words) -> Words:
    """A type that the language does not ask for, as the set of its names."""
    names = {word.lower() for word in words if word.isidentifier()} - _SAY_NO_TYPE
    is_array = any(pair == ("[", "]") for pair in pairwise(words))
    return tuple(sorted(names | {"array"} if is_array else names))


def hint_for(words: Words, name: str) -> Words:
    """The type that a field or a variable is given in a language that asks for none."""
    after = words[words.index(name) + 1 :]
    after = after[: after.index("=")] if "=" in after else after
    return _hint(after) if ":" in after[:2] else ()


def type_and_value(language: Language, words: Words, name: str) -> tuple[Words, Words]:
    """What a declaration gives `name`. It may declare other names too, and be a function's head."""
    if words[0] == "#":
        return (), tuple(word for word in words[3:] if word.strip("() "))
    if name not in words:
        return (), ()
    at = words.index(name)
    if words[at - 2 : at - 1] == ("instanceof",):  # Java's `x instanceof Request request`
        return words[at - 1 : at], ()
    start, end = _list_around(words, at)
    items = items_of(words[start:end])
    own = next((each for each in items if name in each), words)
    equals = next((i for i, word in enumerate(own) if word in ("=", ":=")), len(own))
    left, value = own[:equals], tuple(word for word in own[equals + 1 :] if word != ";")
    if own is not items[0] and (left[0] in (name, "*")) and not language.types_follow_names:
        first = items[0][: items[0].index("=")] if "=" in items[0] else items[0]
        first = first[: first.index("[")] if "[" in first else first
        left = (*(word for word in first[:-1] if word != "*"), *left)  # as in `int a, *b;`
    kept = _without_incidentals(language, tuple(word for word in left if word != name))
    value = value[:-2] if value[-2:] == (".", "freeze") else value
    return kept if language.has_static_types else (), value


def _list_around(words: Words, at: int) -> tuple[int, int]:
    """The brackets that hold a parameter or a loop's variable, or else the whole statement."""
    depth = 0
    for index in reversed(range(at)):
        depth += BRACKET_DEPTH.get(words[index], 0)
        if depth > 0 and words[index + 1] != "*":  # `(*callback)(int)` is one declarator
            return index + 1, closing(words, index)
        depth = min(depth, 0)
    return 0, len(words)


def _list_start(language: Language, words: Words, name: str) -> int | None:
    if not name:
        calls = [call for call in calls_in(language, words) if not call.name.isupper()]
        name = calls[0].name if calls else ""
    if name not in words:
        return None
    return next((i for i in range(words.index(name), len(words)) if words[i] == "("), None)


def _parameter(language: Language, words: Words, *, is_typed: bool) -> Parameter:
    left = words[: words.index("=")] if "=" in words else words
    is_ruby_keyword = language.blocks == "keywords" and ":" in left[:-1]
    is_required = left == words and "?" not in left[:2] and not is_ruby_keyword
    outer = left[: left.index("[")] if "[" in left[1:] and left[-1] == "]" else left
    names = [word for word in outer if language.is_name(word)]
    is_first = language.types_follow_names or ":" in left
    name = (names[0] if is_first else names[-1]) if names else ""
    if (
        is_typed
        and not is_first
        and (len(_without_incidentals(language, left)) < 2 or outer[-1] != name)
    ):
        name = ""  # a prototype need not name it
    rest = tuple(word for word in left if word != name)
    type_, default = _without_incidentals(language, rest), words[len(left) + 1 :]
    if is_ruby_keyword:
        type_, default = (), left[2:]
    is_reference = not is_typed and "&" in rest[-1:]
    type_ = type_ if is_typed else _hint(type_)
    return Parameter(name.lstrip("_"), type_, is_required, default, is_reference)


def _result(language: Language, words: Words, bracket: int, end: int) -> Words:
    if language.types_follow_names:
        after = words[end + 1 :]
        return _without_incidentals(
            language, after[: after.index("where")] if "where" in after else after
        )
    before = words[: bracket - 1]
    while before[-1:] == ("::",):
        before = before[:-2]
    # A macro in capitals, such as EXPORT, is no part of the type.
    kept = _without_incidentals(language, before)
    return tuple(word for word in kept if not word.isupper()) or kept


def _without_incidentals(language: Language, words: Words) -> Words:
    """Rust's `&mut T` and `*const T` are types of their own."""
    marks = ("*", "&") if language.types_follow_names else ()
    pairs = zip(("", *words), words, strict=False)
    kept = (word for before, word in pairs if word not in _INCIDENTAL or before in marks)
    return tuple(_SYNONYMS.get(word, word) for word in kept if word != "}")
