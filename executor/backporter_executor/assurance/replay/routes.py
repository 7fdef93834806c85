"""Members that the stable function reaches by another way, as far as the two functions show it.

For example:

    upstream    use(job->link->port);    n = range.getEnd();
    stable      use(link->port);         n = range.end;

So where the fix adds `job->link->host`, the result may have `link->host`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence, Set

from backporter_executor.base.sequences import align
from backporter_executor.semantics.effects import words_of
from backporter_executor.semantics.phrases import SELVES, member_access
from backporter_executor.semantics.sections import SectionStatement
from backporter_executor.syntax.language import Language
from backporter_executor.syntax.model import Words

Items = Sequence[SectionStatement]
Route = tuple[Words, ...]  # its steps, as (job,), (->, link), (., getPort, (, ))

_NO_ARGUMENTS = ("(", ")")


def other_routes(
    upstream: Items, stable: Items, are_locals: Callable[[str, str], bool]
) -> dict[Words, Words]:
    """The start of each way that only upstream takes, with what like statements have for it."""
    theirs, ours = _routes([item for item in upstream if item.is_known]), _routes(stable)
    taken = {route[:length] for route in ours for length in range(1, len(route) + 1)}
    masked = _masked(upstream, theirs - ours), _masked(stable, ours - theirs)
    found: dict[Route, set[Route]] = defaultdict(set)
    for i, j in align(*masked):
        for one, other in zip(_terms(upstream[i]), _terms(stable[j]), strict=True):
            if one != other and _reach_the_same(one, other, are_locals):
                start, own = next((x for x in _starts(one, other) if x[0] not in taken), ((), ()))
                found[start].add(own)
    return {_flat(start): _flat(*own) for start, own in found.items() if start and len(own) == 1}


def rerouted(item: SectionStatement, routes: Mapping[Words, Words]) -> Words:
    words: list[str] = []
    for term in _terms(item):
        length = next((n for n in range(len(term), 0, -1) if _flat(term[:n]) in routes), 0)
        words += (*routes.get(_flat(term[:length]), ()), *_flat(term[length:]))
    return tuple(words)


def _reach_the_same(one: Route, other: Route, are_locals: Callable[[str, str], bool]) -> bool:
    """The last step is the same, and one way has more steps before it or starts at another local.

    `random.choice` is not `secrets.choice`, nor is `s.input.size` `s.output.size`.
    """
    short, long = sorted(([_name(step) for step in each] for each in (one, other)), key=len)
    if len(long) < 2 or short[-1] != long[-1]:
        return False
    rest = iter(long)
    is_shortcut = all(name in rest for name in short)
    return is_shortcut or (short[1:] == long[1:] and are_locals(one[0][0], other[0][0]))


def _starts(one: Route, other: Route) -> Iterator[tuple[Route, Route]]:
    """Both ways up to a step from which they go on alike, the shortest first."""
    for shared in reversed(range(min(len(one), len(other)))):
        start, own = one[: len(one) - shared], other[: len(other) - shared]
        if one[len(start) :] == other[len(own) :] and _name(start[-1]) == _name(own[-1]):
            yield start, own


def _name(step: Words) -> list[str]:
    """A getter has the name of its field."""
    is_call = step[-2:] == _NO_ARGUMENTS
    words = words_of(step[-3] if is_call else step[-1])
    return words[1:] if is_call and words[:1] == ["get"] and words[1:] else words


def _terms(item: SectionStatement) -> Iterator[Route]:
    """The statement's words, with those of each way to a member taken together."""
    words, at, access = item.words, 0, member_access(item.language)
    while at < len(words):
        steps = [words[at : at + 1]]
        at += 1
        while _is_start(item.language, steps[0][0]) and at + 1 < len(words) and words[at] in access:
            length = 4 if words[at + 2 : at + 4] == _NO_ARGUMENTS else 2
            steps.append(words[at : at + length])
            at += length
        if len(steps) == 1 and steps[0][0] in access:  # of a value, so what follows starts no way
            steps, at = [words[at - 1 : at + 1]], at + 1
        yield tuple(steps)


def _is_start(language: Language, word: str) -> bool:
    return language.is_name(word) or word in SELVES


def _routes(items: Items) -> set[Route]:
    return {term for x in items for term in _terms(x) if _is_start(x.language, term[0][0])}


def _masked(items: Items, own: Set[Route]) -> list[tuple[Route | None, ...]]:
    return [tuple(None if term in own else term for term in _terms(item)) for item in items]


def _flat(route: Route) -> Words:
    return tuple(word for step in route for word in step)
