"""Names that the stable file spells otherwise, as far as the two files themselves show it.

For example:

    upstream    n = len(buf);  use(buf);
    stable      n = len(data); use(data);     buf is data, if neither function has both
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set

from backporter_executor.assurance.replay.routes import other_routes, rerouted
from backporter_executor.base.sequences import align
from backporter_executor.semantics.sections import Sections, SectionStatement
from backporter_executor.semantics.versions import StableVersions, UpstreamVersions
from backporter_executor.syntax.language import Language

# A way to a member, such as `job -> link`, has spaces between its words on one side at least.
Renames = Mapping[str, str]


def renames_for(
    upstream: UpstreamVersions, old: Sections, key: str, stable: StableVersions, here: str
) -> Renames:
    """Names that only one of the two files has, the locals of the two functions, and routes."""
    theirs, ours = old[key], stable.old_sections[here]
    language = stable.before.language

    def are_locals(name: str, other: str) -> bool:
        return _binds(theirs, name) and _binds(ours, other)

    local = {a: b for a, b in _paired(language, theirs, ours).items() if are_locals(a, b)}
    # Around its hunks, a patch's file is the stable one.
    names = local | {
        name: other
        for name, other in _paired(
            language, _flattened(old), _flattened(stable.old_sections)
        ).items()
        if not stable.before.mentions(name)
        # yaml.load is no spelling of yaml.safe_load.
        and not language.is_borrowed(stable.before.reading, other)
        and (upstream.is_partial or not upstream.old.mentions(other))
    }
    routes = other_routes(renamed(theirs, names), ours, are_locals) if key else {}
    return names | {" ".join(start): " ".join(own) for start, own in routes.items()}


def _binds(items: Sequence[SectionStatement], name: str) -> bool:
    return any(name in item.words and name in item.language.declared(item) for item in items)


def _paired(
    language: Language, upstream: Sequence[SectionStatement], stable: Sequence[SectionStatement]
) -> dict[str, str]:
    """Pairs of names, each on one side only, that stand in the same places in like statements."""
    theirs, ours = _uses([item for item in upstream if item.is_known]), _uses(stable)
    only_theirs, only_ours = theirs.keys() - ours.keys(), ours.keys() - theirs.keys()
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for i, j in align(_masked(upstream, only_theirs), _masked(stable, only_ours)):
        for their_word, our_word in zip(upstream[i].words, stable[j].words, strict=True):
            if their_word != our_word:
                votes[their_word][our_word] += 1
    # Where strlcpy took the place of strcpy, more than the spelling changed.
    votes = {
        n: each for n, each in votes.items() if not any(map(language.is_standard_name, (n, *each)))
    }
    claims = Counter(name for candidates in votes.values() for name in candidates)
    return {
        name: other
        for name, candidates in votes.items()
        for other, count in candidates.items()
        if len(candidates) == claims[other] == 1 and 2 * count > min(theirs[name], ours[other])
    }


def renamed(items: Sequence[SectionStatement], renames: Renames) -> list[SectionStatement]:
    names = {a: b for a, b in renames.items() if " " not in a + b}
    routes = {tuple(a.split()): tuple(b.split()) for a, b in renames.items() if a not in names}
    found = [item._replace(words=tuple(names.get(w, w) for w in item.words)) for item in items]
    return [item._replace(words=rerouted(item, routes)) for item in found] if routes else found


def confuses(items: Sequence[SectionStatement], renames: Renames) -> bool:
    """Whether `items` tell two things apart that `renames` would make one."""
    back = {ours: theirs for theirs, ours in used_in(items, renames).items()}
    return renamed(items, back) != list(items)


def used_in(items: Sequence[SectionStatement], renames: Renames) -> Renames:
    """Those of `renames` that make a difference to `items`."""
    whole = renamed(items, renames)
    return {
        name: renames[name]
        for name in sorted(renames)
        if renamed(items, {a: b for a, b in renames.items() if a != name}) != whole
    }


def _flattened(sections: Sections) -> list[SectionStatement]:
    return [item for items in sections.values() for item in items]


def _uses(items: Sequence[SectionStatement]) -> Counter[str]:
    return Counter(word for item in items for word in item.words if item.language.is_name(word))


def _masked(items: Sequence[SectionStatement], names: Set[str]) -> list[tuple[str | None, ...]]:
    return [tuple(None if word in names else word for word in item.words) for item in items]
