"""Names that the stable file spells otherwise, as far as the two files themselves show it."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set

from backporter_executor.assurance.sections import Item, Sections
from backporter_executor.syntax.align import align
from backporter_executor.syntax.c_tokens import is_name

Renames = Mapping[str, str]


def renames_in_file(upstream: Sections, stable: Sections) -> Renames:
    theirs, ours = (_flattened(sections) for sections in (upstream, stable))
    return renames_between(theirs, ours)


def renames_between(upstream: Sequence[Item], stable: Sequence[Item]) -> Renames:
    """Pairs of names, each on one side only, that stand in the same places in like statements."""
    theirs, ours = _uses([item for item in upstream if item.is_known]), _uses(stable)
    only_theirs, only_ours = theirs.keys() - ours.keys(), ours.keys() - theirs.keys()
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for i, j in align(_masked(upstream, only_theirs), _masked(stable, only_ours)):
        for their_word, our_word in zip(upstream[i].words, stable[j].words, strict=True):
            if their_word != our_word:
                votes[their_word][our_word] += 1
    claims = Counter(name for candidates in votes.values() for name in candidates)
    return {
        name: other
        for name, candidates in votes.items()
        for other, count in candidates.items()
        if len(candidates) == claims[other] == 1 and 2 * count > min(theirs[name], ours[other])
    }


def renamed(items: Sequence[Item], renames: Renames) -> list[Item]:
    return [item._replace(words=tuple(renames.get(w, w) for w in item.words)) for item in items]


def _flattened(sections: Sections) -> list[Item]:
    return [item for items in sections.values() for item in items]


def _uses(items: Sequence[Item]) -> Counter[str]:
    counts = Counter(word for item in items for word in item.words)
    return Counter({word: count for word, count in counts.items() if is_name(word)})


def _masked(items: Sequence[Item], names: Set[str]) -> list[tuple[str | None, ...]]:
    return [tuple(None if word in names else word for word in item.words) for item in items]
