"""A local or a parameter that the edit uses must have the same type here, and the same default.

if (len > MAX) return -1;      the fix
size_t len                     upstream
int len                        here: a negative one passes
"""

from collections.abc import Iterator

from backporter_executor.assurance.reliance.pairs import FunctionPair, Place
from backporter_executor.assurance.reliance.variables import relied_on
from backporter_executor.base.findings import Finding
from backporter_executor.semantics.definitions import definitions_in
from backporter_executor.semantics.phrases import essence
from backporter_executor.semantics.sections import SectionStatement
from backporter_executor.semantics.signatures import signature_of, type_and_value, types_differ
from backporter_executor.semantics.uses import uses_in
from backporter_executor.syntax.model import Words


def local_doubts(pair: FunctionPair) -> Iterator[Finding]:
    seen = set()
    for edit in pair.edits:
        yield from _changes_to_copies(pair, edit)
        for name in _names(pair, edit):
            theirs = pair.theirs.declaration(edit.theirs, name)
            ours = pair.ours.declaration(edit.ours, name)
            if ours is None or (name, ours) in seen or not pair.is_drift(pair.ours, ours):
                continue
            seen.add((name, ours))
            outer = None if theirs is None else pair.partner.get(theirs)
            is_hidden = outer is not None and pair.ours.declaration(outer, name) == outer != ours
            if is_hidden and pair.ours.sets(edit.ours, name):
                why = f"the new {pair.quoted(edit)} sets an inner `{name}` here"
                yield pair.finding("SHADOWED_NAME", edit, None, ours, why)
            elif theirs is not None and _is_captured_otherwise(pair, edit, Place(theirs, ours)):
                why = f"the edit at {pair.quoted(edit)} relies on `{name}`, which is set otherwise"
                yield pair.finding("USED_OTHERWISE", edit, theirs, ours, why)
            elif theirs is not None and _is_lost_result(pair, edit, Place(theirs, ours), name):
                why = f"the deferred {pair.quoted(edit)} sets the function's result only upstream"
                yield pair.finding("DECLARED_OTHERWISE", edit, theirs, ours, why)
            elif why := _difference(pair, name, theirs, ours):
                text = f"the edit at {pair.quoted(edit)} takes `{name}` for {why}"
                yield pair.finding("DECLARED_OTHERWISE", edit, theirs, ours, text)


def _is_captured_otherwise(pair: FunctionPair, edit: Place, declared: Place) -> bool:
    """A closure's new check tests a local of the function around it."""
    there, here = pair.theirs.assignments[declared.theirs], pair.ours.assignments[declared.ours]
    is_outer = declared.ours not in pair.ours.function_around(edit.ours)
    is_other = there and here and essence(there.value) != essence(here.value)
    return bool(is_outer and is_other) and pair.ours.is_conditional(edit.ours)


def _is_lost_result(pair: FunctionPair, edit: Place, declared: Place, name: str) -> bool:
    """What runs after Go's `return` can change a named result, and not a plain local."""
    ours = pair.ours
    is_deferred = any(ours.items[x].words[0] == "defer" for x in ours.heads_around(edit.ours))
    was_named = not pair.theirs.items[declared.theirs].depth
    return (
        is_deferred
        and was_named
        and ours.items[declared.ours].depth > 0
        and ours.sets(edit.ours, name)
    )


def _changes_to_copies(pair: FunctionPair, edit: Place) -> Iterator[Finding]:
    """The edit sets a member through what is a pointer upstream, and a value here."""
    assignment = pair.ours.assignments[edit.ours]
    for name, dot, _ in (
        each.partition(".") for each in (assignment.targets if assignment else ())
    ):
        theirs = pair.theirs.declaration(edit.theirs, name)
        ours = pair.ours.declaration(edit.ours, name)
        if dot and theirs is not None and ours is not None:
            there = _facts(pair.theirs.items[theirs], name)[0]
            here = _facts(pair.ours.items[ours], name)[0]
            if here and there != here == tuple(word for word in there if word not in "*&"):
                why = f"the new {pair.quoted(edit)} changes only a copy of `{name}` here"
                yield pair.finding("DECLARED_OTHERWISE", edit, theirs, ours, why)


def _names(pair: FunctionPair, edit: Place) -> list[str]:
    """A pointer that only leads to a member is not relied on, but the member is.

    Nor does an edit to the head rely on the parameters that it leaves as they are.
    """
    item = pair.theirs.items[edit.theirs]
    uses = uses_in(pair.language, item.words) if item.kind != "function" else ()
    names = [use.name for use in uses if not use.owner and not use.is_qualifier]
    return [*names, *relied_on(pair.theirs, edit.theirs, [])]


def _difference(pair: FunctionPair, name: str, theirs: int | None, ours: int) -> str:
    here = pair.ours.items[ours]
    if theirs is None:
        is_global = bool(list(definitions_in(pair.upstream.new.excerpt_mentioning(name), name, "")))
        return "a global, and it is a local" if is_global and not name.startswith("@") else ""
    there = pair.theirs.items[theirs]
    (their_type, their_default), (our_type, our_default) = (_facts(x, name) for x in (there, here))
    # A long head is quoted only in part, so what differs is given too.
    for one, other in ((their_type, our_type), (their_default, our_default)):
        if types_differ(one, other):
            return (
                f"{there._replace(words=one).quoted}, and it is {here._replace(words=other).quoted}"
            )
    return ""


def _facts(item: SectionStatement, name: str) -> tuple[Words, Words]:
    """Its type, and its default if it is a parameter."""
    signature = signature_of(item.language, item.words) if item.kind == "function" else None
    parameter = (
        next((x for x in signature.parameters if x.name == name), None) if signature else None
    )
    default = parameter.default if parameter else ()
    if item.language.has_static_types and "{" in item.words[: item.words.index(name)]:
        return (), ()  # it lies in a lambda, whose body is not read statement by statement
    if item.language.has_static_types:
        storage = ("static",) if item.depth and item.words[0] == "static" else ()
        return storage + type_and_value(item.language, item.words, name)[0], default
    return parameter.type if parameter else (), default
