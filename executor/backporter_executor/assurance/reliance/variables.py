"""A variable that the fix guards or changes must be set and used here as it is upstream.

    if (len > MAX) return -1;       the fix guards `len`
    memcpy(buf, data, len);         upstream
    memcpy(buf, data, len * 4);     here: the check no longer keeps the copy inside `buf`

This finds the variables: those of the edit, the buffers that they are sizes of, those that they are
computed from, and those that take their value. `watch` compares what becomes of each.
"""

from collections.abc import Iterator
from itertools import pairwise, product, takewhile

from backporter_executor.assurance.reliance.pairs import FunctionPair, Place
from backporter_executor.assurance.reliance.watch import NULLS, Interest, Watch
from backporter_executor.base.findings import Finding
from backporter_executor.semantics.effects import is_check, is_report, is_sink
from backporter_executor.semantics.functions import Body
from backporter_executor.semantics.lifetimes import (
    ARITHMETIC,
    BOUNDS,
    SIZES,
    lifetime_of,
    mentions,
    subscript_around,
    uses_of,
)
from backporter_executor.semantics.phrases import (
    Variable,
    assignment_in,
    calls_in,
    paths_in,
    variables_in,
)
from backporter_executor.semantics.sections import SectionStatement
from backporter_executor.semantics.signatures import type_and_value, types_differ
from backporter_executor.syntax.model import Words


def variable_doubts(pair: FunctionPair) -> Iterator[Finding]:
    seen: set[tuple[int | None, int | None]] = set()
    for edit, path, interest in _watched(pair):
        for theirs, ours, what in Watch(pair, edit, path, interest).doubts():
            if (theirs, ours) not in seen:
                seen.add((theirs, ours))
                why = f"the edit at {pair.quoted(edit)} relies on `{path}`, which {what}"
                yield pair.finding("USED_OTHERWISE", edit, theirs, ours, why)
    for edit in pair.edits:
        yield from _raw_uses(pair, edit)
        yield from _unwrapped_fellows(pair, edit)
        yield from _further_reads(pair, edit)


def relied_on(body: Body, index: int, replaced: list[SectionStatement]) -> dict[str, Interest]:
    """The variables that a new statement guards or changes, and those that go with them."""
    direct = _interests(body, index, replaced)
    found = dict(direct)
    for path in (path for path, interest in direct.items() if interest == "value"):
        for other in lifetime_of(body, index, path):
            if not mentions(body, other, path):
                continue
            assignment, item = body.assignments[other], body.items[other]
            if assignment and other > index and _is_computed_from(item, assignment.value, path):
                found |= dict.fromkeys(assignment.targets, "value")
            for each in sorted(_buffers(body, other, path)):
                found.setdefault(each, "setting")
    return found


def _watched(pair: FunctionPair) -> Iterator[tuple[Place, str, Interest]]:
    theirs = pair.theirs
    for edit in pair.edits:
        found = relied_on(theirs, edit.theirs, list(theirs.removed_at(edit.theirs)))
        flags = (path for head in theirs.heads_around(edit.theirs) for path in _flags(theirs, head))
        inputs = (each for path in found for each in _inputs(theirs, edit.theirs, path))
        owners = (path.rpartition(".")[0] for path in found if "." in path)
        further: dict[str, Interest] = dict.fromkeys(owners, "reach")
        further |= dict.fromkeys((*flags, *inputs, *_awaited(theirs, edit.theirs)), "setting")
        yield from ((edit, path, interest) for path, interest in (further | found).items())
    for item, place in pair.removals:  # with a setting gone, the others count
        assignment = item.depth and assignment_in(item.language, item.words, [])
        if assignment and "(" not in assignment.value:  # a call is removed for what it does
            yield from ((place, path, "setting") for path in assignment.targets)


def _flags(body: Body, head: int) -> Iterator[str]:
    """The variables of a condition that are set by no call. A status is set by one."""
    for path in sorted(body.paths[head]) if body.items[head].kind == "condition" else ():
        values = [x.value for x in body.assignments if x and path in x.targets]
        if values and not any("(" in each for each in values):
            yield path


def _awaited(body: Body, edit: int) -> Iterator[str]:
    """The channels that a new exit no longer receives from. A sender may wait for ever."""
    for index in body.skipped_by(edit) if body.items[edit].kind == "exit" else ():
        yield from (name for sign, name in pairwise(body.items[index].words) if sign == "<-")


def _inputs(body: Body, edit: int, path: str) -> Iterator[str]:
    """The variables that this one was computed from, or read from."""
    for index in takewhile(lambda index: index < edit, lifetime_of(body, edit, path)):
        assignment, item = body.assignments[index], body.items[index]
        if assignment and path in assignment.targets:
            paths = sorted(paths_in(item.language, assignment.value))
            yield from (each for each in paths if _is_computed_from(item, assignment.value, each))
            if not item.language.has_static_types:  # or else its type says what it gives
                owners = [call.owner for call in calls_in(item.language, assignment.value)]
                owners += assignment.value[:1] if assignment.value[1:2] == ("[",) else ()
                yield from (each for each in owners if body.declaration(index, each) is not None)


def _raw_uses(pair: FunctionPair, edit: Place) -> Iterator[Finding]:
    """The fix sends a value through a call, and only this tree also uses it as it came."""
    ours, item = pair.ours, pair.ours.items[edit.ours]
    replaced = ours.removed_at(edit.ours)
    for call in calls_in(item.language, item.words) if item.depth else ():
        raw = call.arguments[0] if call.arguments else ()
        is_new = not any(call.name in each.words for each in replaced) and not is_report(call)
        is_value = item.kind != "condition" and ours.bare_call(edit.ours) != call
        if is_new and is_value and raw and any(_has_phrase(each.words, raw) for each in replaced):
            for index in ours.following(edit.ours) if not ours.sets(edit.ours, raw[0]) else ():
                other = ours.items[index]
                is_use = other.kind != "condition" and not ours.only_reports(index)
                if is_use and pair.is_own(ours, index) and _has_phrase(other.words, raw):
                    why = (
                        f"the fix sends `{''.join(raw)}` through `{call.name}`, and it is used raw"
                    )
                    yield pair.finding("USED_OTHERWISE", edit, None, index, why)


def _unwrapped_fellows(pair: FunctionPair, edit: Place) -> Iterator[Finding]:
    """The fix wraps an argument of a call, and only this tree makes that call once more."""
    ours, item = pair.ours, pair.ours.items[edit.ours]
    earlier = {word for each in ours.removed_at(edit.ours) for word in each.words}
    calls = [each for each in calls_in(item.language, item.words) if not is_report(each)]
    for outer, inner in product(calls, calls) if item.depth else ():
        is_wrapper = inner.span.start in outer.span[1:] and inner.name not in earlier
        wrapped = {word for each in inner.arguments for word in each}
        if outer.name in earlier and is_wrapper and wrapped and wrapped <= earlier:
            for index in (i for i in ours.function_around(edit.ours) if pair.is_own(ours, i)):
                words = ours.items[index].words
                is_like = any(x[:2] == outer[:2] for x in calls_in(item.language, words))
                if is_like and inner.name not in words and ours.paths[index] - {outer.owner}:
                    why = f"the fix puts `{inner.name}` in a call of `{outer.name}`, but not in all"
                    yield pair.finding("USED_OTHERWISE", edit, None, index, why)


def _further_reads(pair: FunctionPair, edit: Place) -> Iterator[Finding]:
    """A new lower bound on a length allows for the fixed offsets that upstream reads after it."""
    ours, item = pair.ours, pair.ours.items[edit.ours]
    signs = {
        a for a, b in pairwise(item.words) if not (a[0] == ">" and (b.isdigit() or b.isupper()))
    }
    if ours.is_conditional(edit.ours) and signs & {*BOUNDS, "==", "!="}:
        theirs = last_offsets(pair.theirs, edit.theirs)
        for name, (offset, index) in last_offsets(ours, edit.ours).items():
            if name in theirs and offset > theirs[name][0] and pair.is_drift(ours, index):
                why = f"the new {item.quoted} allows for less of `{name}` than this tree reads"
                yield pair.finding("USED_OTHERWISE", edit, theirs[name][1], index, why)


def last_offsets(body: Body, edit: int) -> dict[str, tuple[int, int]]:
    """The highest number that is an index or an offset of each name, with its statement."""
    found: dict[str, tuple[int, int]] = {}
    for index in body.following(edit):
        words = body.items[index].words
        for name, sign, number in zip(words, words[1:], words[2:], strict=False):
            if sign in ("[", "+") and number.isdecimal() and name.isidentifier():
                found[name] = max(found.get(name, (0, 0)), (int(number), index))
    return found


def _interests(body: Body, index: int, replaced: list[SectionStatement]) -> dict[str, Interest]:
    item, assignment = body.items[index], body.assignments[index]
    language, words = item.language, item.words
    if item.is_directive or item.kind in ("function", "type", "field", "import"):
        return {}
    calls = [call for call in calls_in(language, words) if not is_report(call)]
    is_guard = body.is_conditional(index) or words[0] == "assert" or any(map(is_check, calls))
    found: dict[str, Interest] = {}
    for each in variables_in(language, words):
        if (each.path[0].isupper() and "." not in each.path) or _is_as_before(
            words, each, replaced
        ):
            continue
        owner, _, member = each.path.rpartition(".")
        around = [call for call in calls if each.span.start in call.span]
        if assignment and around and not any(is_check(c) or is_sink(c) for c in around):
            continue  # `if err := notify(ctx); err != nil` guards `err`, and not `ctx`
        if is_guard and _is_asked_for(words, each) and not around:
            found.setdefault(each.path, "presence")
        elif is_guard or any(map(is_sink, around)) or _is_index(item, each):
            found[each.path] = "value"
            if owner and (member in SIZES or member.endswith("?")):
                found[owner] = "value"
        elif assignment and ARITHMETIC.intersection(assignment.value):
            found.setdefault(each.path, "setting")
    found |= dict.fromkeys(_retyped(item, replaced), "value")
    if assignment:
        is_cleared = len(assignment.value) == 1 and assignment.value[0] in NULLS
        found |= dict.fromkeys(assignment.targets, "presence" if is_cleared else "value")
    return found


def _retyped(item: SectionStatement, replaced: list[SectionStatement]) -> Iterator[str]:
    language = item.language
    for old in replaced:
        for name in sorted(language.declared(old).keys() & language.declared(item).keys()):
            before, after = (type_and_value(language, x.words, name)[0] for x in (old, item))
            if types_differ(before, after):
                yield name


def _is_index(item: SectionStatement, variable: Variable) -> bool:
    """Of a buffer whose bounds nothing checks as the program runs."""
    is_inside = "[" in item.words[: variable.span.start]
    return (
        item.language.frees_by_hand and is_inside and bool(subscript_around(item.words, variable))
    )


def _is_as_before(words: Words, variable: Variable, replaced: list[SectionStatement]) -> bool:
    """Whether the edit leaves the variable as it was, with the words on each side of it."""
    phrase = words[max(variable.span.start - 1, 0) : variable.span.stop + 2]
    phrase = tuple(takewhile(lambda word: word not in ("&&", "||", ")"), phrase[1:]))
    is_whole = words[variable.span.stop : variable.span.stop + 1] not in ((")",), (",",))
    return is_whole and any(_has_phrase(each.words, phrase) for each in replaced)


def _has_phrase(words: Words, phrase: Words) -> bool:
    return any(words[at : at + len(phrase)] == phrase for at in range(len(words)))


def _is_asked_for(words: Words, variable: Variable) -> bool:
    """As in `!p` or `p == NULL`, and not in `n > 4` or `n == max`."""
    before, after = words[variable.span.start - 1], (*words[variable.span.stop :], "", "")
    if after[0] in ("==", "!=", "===", "!==", "is"):
        return after[1] in NULLS or after[1] == "not"
    return not (BOUNDS | ARITHMETIC | {"in", "[", "=~", "==", "!="}) & {before, after[0]}


def _is_computed_from(item: SectionStatement, value: Words, path: str) -> bool:
    """A call's result is not, since nothing is known of what the call makes of it."""
    is_call = any(not call.name.isupper() for call in calls_in(item.language, value))
    return path in paths_in(item.language, value) and not is_call and "[" not in value


def _buffers(body: Body, index: int, path: str) -> set[str]:
    """The other variables of the copies and subscripts that `path` is a size or an index in."""
    item = body.items[index]
    uses = [fact.words for fact in uses_of(item, path, is_early=False) if fact.kind == "sink"]
    found = {each for words in uses for each in paths_in(item.language, words)}
    if uses and item.kind == "loop":
        inside = (body.items[each].words for each in body.block(index))
        found |= {
            each.path
            for words in inside
            for each in variables_in(item.language, words)
            if words[each.span.stop : each.span.stop + 1] == ("[",)
        }
    return found - {path}
