"""Each name that the edit uses must be declared here as it is upstream.

    if (!fits(n, cap)) return -1;        the fix
    int fits(size_t used, size_t room)   upstream
    int fits(size_t room, size_t used)   here: the check is turned round

A name is looked up in the file and in those that it includes or imports, and in the whole tree only
if it is new to the file. What a constant or a typedef is made of is looked up in turn.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, product
from typing import NamedTuple

from backporter_executor.assurance import thresholds
from backporter_executor.assurance.reliance.variables import relied_on
from backporter_executor.base.findings import Finding
from backporter_executor.semantics.definitions import CALLABLE, Definition, setting_at
from backporter_executor.semantics.divergence import word_pattern
from backporter_executor.semantics.effects import halts, is_sink
from backporter_executor.semantics.functions import THROWS
from backporter_executor.semantics.lifetimes import ARITHMETIC, BOUNDS
from backporter_executor.semantics.lookup import Lookup, added_items, is_constant
from backporter_executor.semantics.phrases import MEMBER_ACCESS, Call, calls_in, closing, last_name
from backporter_executor.semantics.quoting import quotation, quotation_beside
from backporter_executor.semantics.sections import SectionStatement, finding_at
from backporter_executor.semantics.signatures import (
    Signature,
    hint_for,
    how_calls_differ,
    signature_of,
    type_and_value,
    types_differ,
)
from backporter_executor.semantics.uses import Use, imported_names, new_uses, uses_in
from backporter_executor.semantics.versions import StableVersions
from backporter_executor.syntax.model import Words

_CODE = "DECLARED_OTHERWISE"
_TYPES = frozenset({"type", "struct", "union", "class"})
_PART = re.compile(rb"[A-Z][A-Z_]{2}|^typedef")
_TYPED = re.compile(rb"(?:.*[;{])?\s+(?:const )?(\w+)[\s*]+")
_VALUES = frozenset({"variable", "field", "constant", "macro", "type"})


class _Need(NamedTuple):
    """A name that is no local, and the new statement that relies on it."""

    key: str
    item: SectionStatement
    use: Use
    in_full: bool = False  # also on its members, its items, or the members of its enum before it
    steps: int = 0  # the definitions that lead from the statement to it


def definition_doubts(lookup: Lookup, stable: StableVersions) -> Iterator[Finding]:
    needs, seen, reported = list(_needs(stable)), set(), set()
    for need in needs:
        key, item, use, *_ = need
        is_standard = item.language.is_standard_name(use.owner or use.name)
        call = next((c for c in calls_in(item.language, item.words) if c.name == use.name), None)
        asked = key, use, need.in_full, call and item.words
        if is_standard or asked in seen or use.name in reported:
            continue
        seen.add(asked)
        if text := _difference(lookup, stable, need, call):
            reported.add(use.name)
            yield finding_at(stable.after, item.line, _CODE, text)
        elif need.steps < thresholds.DEFINITION_STEPS and not call:
            needs += _made_of(lookup, stable, need)


def _difference(lookup: Lookup, stable: StableVersions, need: _Need, call: Call | None) -> str:
    name = need.use.name
    theirs, ours = _meant(lookup, stable, need)
    if call and all(any(each.kind in CALLABLE for each in side) for side in (theirs, ours)):
        theirs, ours = ([d for d in side if d.kind != "type"] for side in (theirs, ours))
    # Of overloads and namesakes, upstream's call means one that it fits.
    theirs = [each for each in theirs if _fits(call, each)] or theirs
    harms = {(a, b): _harm(need, call, a, b) for a, b in product(theirs, ours)}
    if not harms:
        return ""
    there = theirs[0]
    here = max(ours, key=lambda each: len(set(each.words) & set(there.words)))
    harm = harms[there, here] if all(harms.values()) else ""
    lost = (a for a in theirs if call and all(harms[a, b] for b in ours))
    if not harm and len(theirs) > len(ours) and stable.after.language.has_static_types:
        there = next(lost, there)  # the call may mean an overload that only upstream has
        harm = harms[there, here] if there.path == lookup.upstream_path(here.path) else ""
    if not harm and len(theirs) == len(ours) == 1:
        harm = _other_setting(stable, need.item, there, here)
    contrast = f"upstream has {_shown(there, here)} where this tree has {_shown(here, there)}"
    return harm and f"`{name}` {harm} here, and the edit relies on it: {contrast}"


def _other_setting(
    stable: StableVersions, user: SectionStatement, theirs: Definition, ours: Definition
) -> str:
    if own := ours.setting - theirs.setting - setting_at(stable.after, user.line):
        # A branch that is only worded otherwise upstream is no narrower.
        return f"is under `{min(own)}`" if len(ours.setting) > len(theirs.setting) else ""
    lost = [each for each in theirs.setting - ours.setting if each.startswith("@")]
    return f"lacks `{min(lost)}`" if lost else ""


def _needs(stable: StableVersions) -> Iterator[_Need]:
    """The names in the new statements, the buffers that those guard, and the types of both."""
    bodies = stable.bodies
    for key, index, item, use in new_uses(stable):
        # Of `PATTERN.match(name)`, the edit relies on all of `PATTERN`.
        is_called = any(last_name(x.owner) == use.name for x in calls_in(item.language, item.words))
        is_value = is_called and use.name not in imported_names(stable.after)
        is_passed_through = (use.is_qualifier and not is_value) or item.kind == "import"
        if not is_passed_through and (
            use.owner or not key or bodies[key].declaration(index, use.name) is None
        ):
            yield _Need(key, item, use, _is_measured(item.words, use.name))
            if use.owner == "$this":  # a property is declared with the sign that its use lacks
                yield _Need(key, item, use._replace(name=f"${use.name}"))
    for key, index, item in added_items(stable):
        if key and item.language.has_preprocessor and bodies[key].effects[index]:
            heads = (bodies[key].items[each] for each in bodies[key].heads_around(index))
            loops = (x for x in heads if x.depth and x.language.is_name(x.words[0]))  # by a macro
            yield from (_Need(key, x, Use(x.words[0], "", False), in_full=True) for x in loops)
        for path, interest in relied_on(bodies[key], index, []).items() if key else ():
            *owners, name = path.split(".")
            at = None if owners else bodies[key].declaration(index, name)
            if at is None:
                yield _Need(key, item, Use(name, "".join(owners[-1:]), False))
            elif interest != "presence":
                declared = type_and_value(item.language, bodies[key].items[at].words, name)[0]
                yield from (_Need(key, item, each, steps=1) for each in _parts(item, declared))


def _is_measured(words: Words, name: str) -> bool:
    """Whether the statement takes the size of a type, or has a constant as a bound."""
    at = words.index(name) if name in words else 0
    start = at - 2 if words[at - 1] in MEMBER_ACCESS else at
    is_bound = name[0].isupper() and not BOUNDS.isdisjoint(words[max(start - 1, 0) : at + 2])
    return is_bound or "sizeof" in words[max(at - 3, 0) : at]


def _made_of(lookup: Lookup, stable: StableVersions, need: _Need) -> Iterator[_Need]:
    """What the definition of a constant, a typedef or a field rests on in turn."""
    name, language = need.use.name, stable.after.language
    own = lookup.result.defined_in(stable.path, name)
    if language.has_preprocessor and need.use.owner and not own and need.item.kind == "condition":
        types = _types_of_field(lookup, stable, name)
        yield from (need._replace(use=Use(x, "", False), steps=need.steps + 1) for x in types)
    is_worth_reading = is_constant(name) or (language.has_preprocessor and need.steps)
    paths = lookup.result.around(stable.path) if is_worth_reading and not own else []
    # Most constants are plain numbers, and their files need not be parsed to see that.
    word, glimpse = name.encode("latin-1"), lookup.result.glimpse
    paths = [p for p in paths if any(_PART.search(x.replace(word, b"")) for x in glimpse(p, name))]
    found = own or lookup.result.among(paths, name)
    for each in found if len(found) == 1 else ():
        if each.kind in _VALUES and not each.body:
            parts = _parts(need.item, tuple(chain(*type_and_value(language, each.words, name))))
            yield from (need._replace(use=use, steps=need.steps + 1) for use in parts)


def _types_of_field(lookup: Lookup, stable: StableVersions, name: str) -> list[str]:
    """The word for its type in a header, if they all agree. No header is parsed for this."""
    found = set()
    for path in (x for x in lookup.result.around(stable.path) if lookup.result.glimpse(x, name)):
        data = lookup.result.content(path)
        for use in word_pattern(name).finditer(data):
            line = data[data.rfind(b"\n", 0, use.start()) + 1 : use.start()]
            if data[use.end() : use.end() + 1] == b";" and (typed := _TYPED.fullmatch(line)):
                found.add(typed[1].decode())
    return [each for each in found if len(found) == 1 and stable.after.language.is_name(each)]


def _parts(item: SectionStatement, words: Words) -> Iterator[Use]:
    """The constants in a type or a value, and the types that a typedef may have made."""
    is_read_through = "[" in item.words or any(
        b == "*" and a in ("(", "=", "&&", "||") for a, b in pairwise(item.words)
    )
    may_be_typedef = item.language.has_preprocessor and ("*" not in words or is_read_through)
    uses = uses_in(item.language, words)
    return (use for use in uses if is_constant(use.name) or (may_be_typedef and not use.owner))


def _meant(
    lookup: Lookup, stable: StableVersions, need: _Need
) -> tuple[list[Definition], list[Definition]]:
    """The definitions that the name may stand for, upstream and here."""
    key, _, use, in_full, _ = need
    theirs, ours = lookup.differing_definitions(
        stable, use.name, is_member=bool(use.owner), in_full=in_full
    )
    is_free = not use.owner and not stable.after.language.has_overloads
    theirs, ours = (
        [
            d
            for d in side
            if (d.kind != "key" or is_constant(use.owner))
            and not (is_free and d.owner and d.kind in ("field", "method"))
        ]
        for side in (theirs, ours)
    )
    if use.owner and stable.after.language.has_preprocessor:
        theirs, ours = ([each for each in side if each.owner] for side in (theirs, ours))
    owners = {each.owner for each in theirs} & {each.owner for each in ours}
    named = {*key.replace("::", ".").split(".")} | {
        w for s in stable.new_sections[key] for w in s.words
    }
    likely = owners & {use.owner, use.name}
    if len(owners) > 1 and use.owner and not likely:
        likely = owners & _words_declaring(lookup, stable, key, use.owner)
    likely = likely or owners & named or owners
    return [d for d in theirs if d.owner in likely], [d for d in ours if d.owner in likely]


def _words_declaring(lookup: Lookup, stable: StableVersions, key: str, name: str) -> set[str]:
    """The words of the type of a local or a field."""
    items = stable.new_sections[key] if key else []
    own = [x.words for x in items if name in x.words and name in x.language.declared(x)]
    heads = own or (each.words for each in lookup.result.near(stable.path, name))
    return {w for each in heads for w in type_and_value(stable.after.language, each, name)[0]}


def _fits(call: Call | None, definition: Definition) -> bool:
    signature = call and signature_of(definition.language, definition.words, call.name)
    return bool(call and signature and signature.takes(call))


def _harm(need: _Need, call: Call | None, theirs: Definition, ours: Definition) -> str:
    name, kinds = need.use.name, {theirs.kind, ours.kind}
    if (theirs.words, theirs.body) == (ours.words, ours.body):
        return ""
    if any(_is_only_its_type(each, name) for each in (theirs, ours)):
        return ""
    if call and _has_parameters(theirs, name) and _has_parameters(ours, name):
        return _harm_to_call(need, call, theirs, ours)
    if kinds & CALLABLE and kinds & {"variable", "field", "constant"} and not call:
        return "is another kind of thing"
    if kinds == {"key"}:
        return "has another value"
    if kinds <= _TYPES:
        return _harm_to_type(need, theirs, ours)
    if kinds == {"enumerator"} and need.in_full:
        is_same = theirs.body == ours.body and theirs.words[:3] == ours.words[:3]
        return "" if is_same else "has another place in its enum"
    if need.use.is_qualifier and "{" in (theirs.words[-1], ours.words[-1]):
        return ""  # a table of functions, of which the edit calls one
    if (call and "macro" in kinds) or len(kinds) > 1 or not kinds <= _VALUES:
        return ""
    (their_type, their_value), (our_type, our_value) = (
        type_and_value(each.language, each.words, name) for each in (theirs, ours)
    )
    hints = [hint_for(each.words, name) for each in (theirs, ours)]
    if their_type != our_type or types_differ(*hints):
        return "has another type or size"
    if "volatile" in theirs.words and "volatile" not in ours.words:
        return "is not volatile"
    is_other = (their_value, theirs.body) != (our_value, ours.body)
    # A field's first value is a default, which matters to a check and hardly to other code.
    is_kept = name.isupper() or "field" not in kinds or need.item.kind == "condition"
    return "has another value" if is_other and is_kept else ""


def _is_only_its_type(definition: Definition, name: str) -> bool:
    """Among macros, the result's type in a prototype can be misread as what is declared."""
    words = definition.words
    after = words[words.index(name) + 1 :] if name in words else ()
    is_followed = len(after) > 2 and all(map(definition.language.is_name, after[:2]))
    return definition.language.has_preprocessor and words[0] != "#" and is_followed and "(" in after


def _harm_to_type(need: _Need, theirs: Definition, ours: Definition) -> str:
    if need.in_full and "sizeof" in need.item.words and theirs.body != ours.body:
        return "has other members, and so another size,"
    if need.item.words[0] in THROWS:
        bases = [{w for w in x.words if w[0].isupper()} for x in (theirs, ours)]
        return "has another base, which other handlers catch," if bases[0] - bases[1] else ""
    if theirs.words[0] != ours.words[0] or "{" in (theirs.words[-1], ours.words[-1]):
        return ""
    types = [type_and_value(x.language, x.words, need.use.name)[0] for x in (theirs, ours)]
    return "has another type or size" if types[0] != types[1] else ""


def _has_parameters(definition: Definition, name: str) -> bool:
    after = definition.words[definition.words.index(name) + 1 :]
    return definition.kind in CALLABLE or (definition.kind == "macro" and after[:1] == ("(",))


def _harm_to_call(need: _Need, call: Call, theirs: Definition, ours: Definition) -> str:
    item = need.item
    there, here = (signature_of(each.language, each.words, call.name) for each in (theirs, ours))
    if not there or not here:
        return ""
    if "macro" in (theirs.kind, ours.kind):
        there, here = there.untyped(), here.untyped()
    uses_result = call.span.start > 0 or item.words[call.span.stop :] not in ((), (";",))
    harm = how_calls_differ(call, there, here, uses_result=uses_result)
    if not harm and theirs.kind == ours.kind == "macro":
        stops = [_stops(each) for each in (theirs, ours)]
        if stops[0] - stops[1]:
            return f"does not `{min(stops[0] - stops[1])}`"
        if lost := _copies(theirs) - _copies(ours):
            return f"does not call `{min(lost)}`"
        if need.in_full and "for" in ours.words and sorted(theirs.words) != sorted(ours.words):
            return "loops otherwise"
        if item.kind == "condition" and _arithmetic(theirs) != _arithmetic(ours):
            return "computes something else"
    if not harm and ours.kind == "macro" != theirs.kind and _repeats_a_step(call, here, ours):
        return "is a macro that runs its argument more than once"
    results = set(theirs.body), set(ours.body)
    if not harm and uses_result and results[0] - results[1] and results[1] - results[0]:
        return f"returns {_listed(ours.body)} and not {_listed(theirs.body)}"
    return harm


def _repeats_a_step(call: Call, signature: Signature, macro: Definition) -> bool:
    pairs = zip(signature.parameters, call.arguments, strict=False)
    stepped = (each.name for each, given in pairs if not {"++", "--"}.isdisjoint(given))
    return any(macro.words.count(name) > 2 for name in stepped)  # once is in its head


def _arithmetic(macro: Definition) -> list[str]:
    body = macro.words[closing(macro.words, 3) :]
    return sorted(word for word in body if word in ARITHMETIC | BOUNDS or word.isdigit())


def _copies(macro: Definition) -> set[str]:
    calls = calls_in(macro.language, macro.words[3:])
    return {x.name for x in calls if is_sink(x) and macro.language.is_standard_name(x.name)}


def _stops(macro: Definition) -> set[str]:
    calls = {call.name for call in calls_in(macro.language, macro.words) if halts(call)}
    return calls | {"return", "goto", "throw"}.intersection(macro.words)


def _shown(definition: Definition, other: Definition) -> str:
    """Of two tables with the same head, the first row that the other lacks."""
    rows = [each for each in definition.body if each not in other.body]
    is_table = definition.words == other.words and definition.kind in _VALUES
    quoted = quotation_beside(definition.words, other.words)
    row = f" with {quotation(rows[0])}" if is_table and rows else ""
    return f"{quoted}{row} ({definition.path}:{definition.line})"


def _listed(constants: Sequence[Words]) -> str:
    return " or ".join("".join(each) for each in constants)
