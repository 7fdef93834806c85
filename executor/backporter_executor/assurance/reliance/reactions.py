"""A caller must react to the fix's new exit as upstream's does.

if (n > MAX) return -1;      the fix adds this to read_chunk()
if (used <= 0) break;        upstream's caller
if (used == 0) break;        the stable one, which takes -1 for a size
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from backporter_executor.assurance.reliance.pairs import FunctionPair, side_by_side
from backporter_executor.semantics.effects import is_check, stops
from backporter_executor.semantics.functions import THROWS
from backporter_executor.semantics.lifetimes import BOUNDS, mentions, tests_of
from backporter_executor.semantics.outcomes import constant_returned
from backporter_executor.semantics.routines import Site
from backporter_executor.semantics.sections import SectionStatement
from backporter_executor.syntax.model import Words

_WIDE = frozenset({"Exception", "BaseException", "RuntimeException", "StandardError", "Throwable"})

# For one call: a finding's code and what goes wrong there, if anything does.
Fault = Callable[[Site], tuple[str, str] | None]


def lost_reactions(pair: FunctionPair, site: Site, models: list[Site]) -> Iterator[tuple[str, str]]:
    """What upstream's `models` do about the new exits, and this call does not."""
    yield from _lost_handlers(pair, site, models)
    yield from _going_on(pair, site, models)
    returned = {constant_returned(pair.ours.items[each.ours].words) for each in pair.edits}
    for value in sorted(returned - {constant_returned(x.words) for x in pair.ours.earlier} - {()}):
        yield from (("EXIT_DIFFERS", each) for each in _tested_otherwise(site, models, value))


def ignoring(exit_: str, is_new: bool) -> Fault:
    def fault(site: Site) -> tuple[str, str] | None:
        if site.item.words[site.call.span.stop :][:2] in ((".", "unwrap"), (".", "expect")):
            return "EXIT_DIFFERS", f"unwraps the result, and so panics at the new {exit_}"
        made = site.caller.assignments[site.at]
        is_unpacked = made and made.targets[1:] and not site.item.language.has_static_types
        if is_new and is_unpacked and "," not in exit_:
            return "EXIT_DIFFERS", f"unpacks the result, and so fails at the new {exit_}"
        if (is_new or is_check(site.call)) and not _is_heeded(site):
            return "EXIT_DIFFERS", f"does not test the result, and so misses the new {exit_}"
        return None

    return fault


def swallowing(throw: str) -> Fault:
    def fault(site: Site) -> tuple[str, str] | None:
        for caught, ending in site.caller.handlers_around(site.at):
            is_wide = not caught or any(name in _WIDE or name in throw for name in caught)
            if is_wide and ending[:1] in ((), ("retry",)):
                return "EXIT_DIFFERS", f"is under handlers that go on after the new {throw}"
        return None

    return fault


def _is_heeded(site: Site) -> bool:
    caller, assignment = site.caller, site.caller.assignments[site.at]
    if caller.is_conditional(site.at) or not assignment:
        return caller.bare_call(site.at) != site.call
    return any(
        (caller.is_conditional(later) or caller.items[later].kind in ("exit", "switch"))
        and any(mentions(caller, later, each) for each in assignment.targets)
        for later in caller.following(site.at)
    )


def _lost_handlers(pair: FunctionPair, site: Site, models: list[Site]) -> Iterator[tuple[str, str]]:
    def catches(each: Site, throw: Words) -> bool:
        handlers = each.caller.handlers_around(each.at)
        return any(not caught or {*caught} & {*_WIDE, *throw} for caught, _ in handlers)

    for item in (pair.ours.items[each.ours] for each in pair.edits):
        is_caught = item.words[0] in THROWS and all(catches(x, item.words) for x in models)
        if models and is_caught and not catches(site, item.words):
            yield "EXIT_DIFFERS", f"is under no handler of the new {item.quoted}, as upstream's is"


def _going_on(pair: FunctionPair, site: Site, models: list[Site]) -> Iterator[tuple[str, str]]:
    """The fix adds a way to fail, and only upstream's caller gives up when the call fails."""
    exits = (pair.ours.items[each.ours] for each in pair.edits)
    exit_ = next((x for x in exits if x.words[0] == "return" and x.depth > 1), None)
    known = [_reaction(each) for each in models if each.caller.name == site.caller.name]
    ours = _reaction(site)
    if exit_ and known and ours is not None and not ours and all(known):
        yield "EXIT_DIFFERS", f"goes on after the new {exit_.quoted}: only upstream has {known[0]}"


def _reaction(site: Site) -> str | None:
    """What leaves the block that tests the result, or takes any error. None if nothing tests it."""
    caller, made = site.caller, site.caller.assignments[site.at]
    for index in (site.at, *islice(caller.following(site.at), 1)):
        item = caller.items[index]
        is_about_it = index == site.at or (made and caller.paths[index] & {*made.targets})
        if is_about_it and item.kind in ("condition", "switch"):
            later = range(index + 1, len(caller.items))
            ends = (
                i
                for i in later
                if caller.items[i].depth <= item.depth and caller.items[i].kind != "else"
            )
            inside = caller.items[index + 1 : next(ends, later.stop)]
            return next((each.quoted for each in inside if _gives_up(each)), "")
    return None


def _gives_up(item: SectionStatement) -> bool:
    takes_any_error = item.words[:4] == ("Err", "(", "_", ")")
    return item.kind == "exit" or takes_any_error or stops(item.language, item.words)


def _tested_otherwise(site: Site, models: Sequence[Site], value: Words) -> Iterator[str]:
    """The fix returns a new value, and the caller has another bound for it than upstream's."""
    known = [_tests_of_result(each) for each in models if each.caller.name == site.caller.name]
    ours = _tests_of_result(site)
    if known and all(known) and ours and ours.keys() not in [each.keys() for each in known]:
        there, here = next(iter(known[0].values())), next(iter(ours.values()))
        if any(BOUNDS.intersection(each) for each in known[0].keys() ^ ours.keys()):
            tests = side_by_side(there, here)
            yield f"may miss the new `{''.join(value)}`: {tests}"


def _tests_of_result(site: Site) -> dict[Words, SectionStatement]:
    """What the first condition about the result asks, whatever the variable is called."""
    caller, made = site.caller, site.caller.assignments[site.at]
    for path in made.targets[:1] if made else ():
        for index in (site.at, *caller.following(site.at)):
            if tests := list(tests_of(caller, index, path)):
                return {tuple(w for w in x if w != path): caller.items[index] for x in tests}
    return {}
