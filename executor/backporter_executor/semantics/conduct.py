"""What a short function does, in a form that two versions of it can be compared in.

int fits(size_t n) {               int fits(size_t len) {
    return n <= 64;                    log_debug("fits");
}                                      return len <= 64;       the same conduct
                                   }
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from itertools import chain

from backporter_executor.semantics.effects import (
    allocates,
    bare_call,
    effects_in,
    is_check,
    is_report,
    is_sink,
    stops,
)
from backporter_executor.semantics.functions import THROWS
from backporter_executor.semantics.outcomes import constant_returned
from backporter_executor.semantics.phrases import calls_in, essence, paths_in
from backporter_executor.semantics.questions import question_of
from backporter_executor.semantics.routines import Routine
from backporter_executor.semantics.sections import SectionStatement
from backporter_executor.semantics.signatures import type_and_value
from backporter_executor.syntax.model import Words

Conduct = dict[Hashable, SectionStatement]

# A helper may have gained or lost the project's prefix, so only the last two words of it count.
_PREFIX = re.compile(r".*_(?=[^_]+_[^_]+$)")
_ERROR_MAKERS = frozenset({"Errorf", "Wrap", "Wrapf"})


def conduct_of(routine: Routine) -> Conduct:
    """Its exits and conditions, and the statements that have its parameters or locals."""
    own = _locals(routine) | {name: f"parameter{n}" for n, name in enumerate(routine.parameters)}
    return _conduct(
        routine,
        own,
        lambda x: x.kind in ("exit", "condition") or not own.keys().isdisjoint(x.names),
    )


def conduct_about(routine: Routine, path: str) -> Conduct:
    """Of a parameter or a member of one, with the arrays that it is used beside."""
    own = _locals(routine) | {path.partition(".")[0]: "parameter"}
    users = {
        item for item, paths in zip(routine.items, routine.paths, strict=True) if path in paths
    }
    found = _conduct(routine, own, lambda item: item in users and not _only_hands_on(item, path))
    beside = {name for item in users if item.depth for name in item.names}
    for item in (each for each in routine.items if each.depth and "[" in each.words):
        for name in sorted(beside.intersection(item.language.declared(item))):
            if "[" in (type_ := type_and_value(item.language, item.words, name)[0]):
                found["buffer", type_] = item
    return found


def making_of_result(routine: Routine) -> Conduct:
    """The statements that give a result, but for constants, and those that set their locals."""
    own, items = _locals(routine), routine.items
    makers = {i for i, each in enumerate(items) if each.words[0] in ("return", "yield")}
    last = max((i for i, x in enumerate(items) if x.depth == 1 and x.kind != "else"), default=0)
    if not makers or (not items[last].language.frees_by_hand and items[last].kind != "exit"):
        makers |= set(range(last, len(items)))  # the last expression may be the result
    needed: set[str] = set()
    for index in reversed(range(len(items))):
        made, words = routine.assignments[index], items[index].words
        if (
            index in makers
            or needed.intersection(made.targets if made else ())
            or (words[0] in needed and items[index].kind == "plain" and words[1:2] != ("->",))
        ):
            makers.add(index)
            needed |= routine.paths[index] & own.keys()
    made_by = {items[each] for each in makers if not constant_returned(items[each].words)}
    return _conduct(routine, own, made_by.__contains__)


def making_of(routine: Routine, index: int, value: Words) -> Conduct:
    """The statements that set the locals of a value, before the one at `index` uses it."""
    own, makers = _locals(routine), set()
    needed = paths_in(routine.source.language, value) & own.keys()
    for earlier in routine.leading_to(index):
        if (made := routine.assignments[earlier]) and (set_here := needed & {*made.targets}):
            makers.add(routine.items[earlier])
            is_anew = made.operator in ("=", ":=") and routine.dominates(earlier, index)
            needed -= set_here - {*made.value} if is_anew else set()
    return _conduct(routine, own, makers.__contains__)


def contrast(theirs: Conduct, ours: Conduct) -> str:
    """What only the stable function does is no harm, if it does all that upstream's does."""
    lacking = next((item for gist, item in theirs.items() if gist not in ours), None)
    own = next((item for gist, item in ours.items() if gist not in theirs), None)
    if lacking and own:
        there, here = lacking.quoted_beside(own), own.quoted_beside(lacking)
        return f"upstream's has {there} where this tree's has {here}"
    return f"only upstream's has {lacking.quoted}" if lacking else ""


def value_gist(routine: Routine, index: int, value: Words) -> Words:
    """An expression of the statement at `index`, whatever its locals are called."""
    words = spelled(routine.items[index], essence(value), _locals(routine))
    return tuple(word for word in words if word not in ("(", ")", ","))


def stop_in(routine: Routine) -> SectionStatement | None:
    """A statement that throws, or ends the program."""
    for item in routine.items:
        if item.words[0] in THROWS or stops(item.language, item.words):
            return item
    return None


def gives_value(routine: Routine) -> bool:
    returns = (each.words[1:2] for each in routine.items if each.words[0] == "return")
    return any(each not in ((), (";",), ("if",), ("unless",)) for each in returns)


def gives_ownership(routine: Routine) -> bool:
    """Whether it allocates, or counts a reference, so that its caller has something to release."""
    calls = (call for each in routine.items for call in calls_in(each.language, each.words))
    is_new = any(map(allocates, calls)) or any("new" in each.words for each in routine.items)
    steps = (x for x in routine.assignments if x and x.operator in ("++", "+="))
    is_counted = any("ref" in path.lower() for each in steps for path in each.targets)
    return is_new or is_counted or any(x.takes and not x.is_lock for x in chain(*routine.effects))


def own_release(theirs: Routine, ours: Routine) -> str:
    """Says where only the stable function releases a parameter, if it does."""
    there, here = (
        {
            each.parameters.index(x.resource): item
            for item, effects in zip(each.items, each.effects, strict=True)
            for x in effects
            if x.frees and x.resource in each.parameters
        }
        for each in (theirs, ours)
    )
    return "" if there or not here else f"releases its argument only here: {here[min(here)].quoted}"


def _only_hands_on(item: SectionStatement, path: str) -> bool:
    """To a call whose name says nothing, and whose result is not used."""
    call = bare_call(item.language, item.words)
    if not call or any(effects_in(item.language, item.words, None)):
        return item.words[0] == "log"  # a chain of calls on a logger
    given = (each for each in call.arguments if path in paths_in(item.language, each))
    is_whole = all("".join(essence(each)) == path for each in given)
    return is_whole and not (is_sink(call) or is_check(call))


def _locals(routine: Routine) -> dict[str, str]:
    declared = (name for x in routine.items if x.depth for name in x.language.declared(x))
    return dict.fromkeys((*declared, *routine.parameters), "local")


def _conduct(
    routine: Routine, own: Mapping[str, str], counts: Callable[[SectionStatement], bool]
) -> Conduct:
    found: Conduct = {}
    seen: Counter[Hashable] = Counter()
    for index, item in enumerate(routine.items):
        if item.depth and counts(item) and (gist := _gist(routine, index, own)):
            seen[gist] += 1
            found[gist, seen[gist]] = item
    return found


def _gist(routine: Routine, index: int, own: Mapping[str, str]) -> Hashable:
    """None for a statement that only reports, or only declares."""
    item, words = routine.items[index], routine.items[index].words
    if item.kind == "plain" and item.language.declared(item):
        words = assignment.value if (assignment := routine.assignments[index]) else ()
    if not words or routine.only_reports(index):
        return None
    if words[0] in THROWS and not routine.is_conditional(index):
        return words[0]  # whatever its message
    return new_error(words) or (constant_returned(words), question_of(spelled(item, words, own)))


def new_error(words: Words) -> tuple[str, bool] | None:
    """Of one that is returned, all that counts is whether it wraps its cause."""
    if words[0] == "return" and (making := _ERROR_MAKERS.intersection(words)):
        return "error", making != {"Errorf"} or any("%w" in word for word in words)
    return None


def spelled(item: SectionStatement, words: Words, own: Mapping[str, str]) -> Words:
    """The wording of a message makes no difference."""
    calls = list(calls_in(item.language, words))
    spellings = {call.name: _PREFIX.sub("", call.name) for call in calls}
    if any(map(is_report, calls)):
        spellings |= {word: "text" for word in words if word[0] == '"'}
    return tuple(own.get(word) or spellings.get(word, word) for word in words)
