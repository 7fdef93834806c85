"""Renamed identifiers: the code around an edit shows what the stable file calls a thing.

For example:

    upstream    n = len(buf);  use(buf);  + check(buf);
    stable      n = len(data); use(data);                 so the result has check(data);
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from backporter_executor.base.sequences import common_start, cut, differences
from backporter_executor.resolve import thresholds
from backporter_executor.resolve.code.pairing import Pairing
from backporter_executor.syntax.language import Language
from backporter_executor.syntax.model import Unit

RULE = "renamed"
Renames = Mapping[str, str]  # a member's name has a dot before it, to tell it from a variable's


def message(renames: Renames) -> str:
    return "; ".join(f"upstream's {theirs} is {ours} here" for theirs, ours in renames.items())


def renamed(words: Sequence[str], renames: Renames) -> tuple[str, ...]:
    pairs = zip(words, with_roles(words), strict=True)
    return tuple(renames[name].lstrip(".") if name in renames else word for word, name in pairs)


def names_in(language: Language, units: Sequence[Unit]) -> set[str]:
    words = {word for unit in units for word in with_roles(unit.words)}
    return words | language.names_in(words)


def find_renames(pairing: Pairing) -> Renames:
    """Names of upstream's that the stable side never uses, and has one other name in place of."""
    stable = cut(pairing.stable.units, pairing.ours)
    language = pairing.old.language
    theirs = names_in(language, cut(pairing.old.units, pairing.theirs))
    ours = names_in(language, stable)
    called = {a for unit in stable for a, b in pairwise(with_roles(unit.words)) if b == "("}
    renames = {}
    for name, (other, *again) in _stand_ins(pairing).items():
        if (
            name in ours
            or other == f".{name}"
            or set(again) - {other}
            or not _may_be_renamed(language, name, other, called)
        ):
            continue
        if other in called:  # another function in one place is more often another behaviour
            resembles = (
                SequenceMatcher(None, name[:99], other[:99]).ratio() >= thresholds.RENAME_SIMILARITY
            )
            is_shown = other not in theirs and bool(again or resembles)
        else:  # a patch's lines are set among stable ones, so both names may be upstream's
            is_shown = other not in theirs or bool(again)
        if is_shown:
            renames[name] = other
    targets = list(renames.values())
    return {name: other for name, other in renames.items() if targets.count(other) == 1}


def by_prefix(name: str, known: Renames) -> set[str]:
    """What `name` would be if it had gained or lost the same prefix as a known one."""
    found = set()
    for theirs, ours in known.items():
        shared = common_start(theirs[::-1], ours[::-1])
        lost, gained = theirs[: len(theirs) - shared], ours[: len(ours) - shared]
        if shared >= thresholds.SHORTEST_STEM and name.startswith(lost):
            found.add(gained + name.removeprefix(lost))
    return found


def _stand_ins(pairing: Pairing) -> dict[str, list[str]]:
    """For each word of upstream's, the single words that paired units have in its place."""
    found = defaultdict(list)
    for i, j in pairing.witnesses():
        if not pairing.is_exact(i):
            theirs = with_roles(pairing.old.units[i].words)
            ours = with_roles(pairing.stable.units[j].words)
            for a, b in differences(theirs, ours):
                if len(a) == len(b) == 1:
                    found[theirs[a.start]].append(ours[b.start])
                elif len(a) == 1 and b and ours[b[-1]] == f".{theirs[a.start]}":
                    # With `conn->data` for `data` in one place, `conn` in another is no rename.
                    found[theirs[a.start]].append(ours[b[-1]])
    return found


def with_roles(words: Sequence[str]) -> list[str]:
    pairs = pairwise(("", *words))
    return [f".{word}" if before in (".", "->") else word for before, word in pairs]


def _may_be_renamed(language: Language, name: str, other: str, called: set[str]) -> bool:
    """A standard type may once have been the project's own; strcpy was never strncpy."""
    words = name.lstrip("."), other.lstrip(".")
    is_standard = language.is_standard_name(other) or (
        language.is_standard_name(name) and other in called
    )
    return not is_standard and all(map(language.is_name, words))
