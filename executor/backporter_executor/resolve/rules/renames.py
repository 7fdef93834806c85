"""Renamed identifiers: the code around an edit shows what the stable file calls a thing."""

from collections import defaultdict
from itertools import pairwise
from keyword import iskeyword

from backporter_executor.assurance.system_names import is_system_name
from backporter_executor.resolve.code.pairing import Pairing
from backporter_executor.resolve.code.units import Code
from backporter_executor.syntax.align import align, gaps
from backporter_executor.syntax.c_tokens import is_name

RULE = "renamed"


def message(renames: dict[str, str]) -> str:
    return "; ".join(f"upstream's {theirs} is {ours} here" for theirs, ours in renames.items())


def find_renames(pairing: Pairing) -> dict[str, str]:
    """Names that always stand in each other's place, and that the other side never uses."""
    old, stable = pairing.old, pairing.stable
    stand_ins = defaultdict(list)
    for i, j in pairing.partner.items():
        theirs, ours = old.units[i].words, stable.units[j].words
        if theirs != ours:
            for a, b in gaps(align(theirs, ours), len(theirs), len(ours)):
                if len(a) == len(b) == 1:
                    stand_ins[theirs[a.start]].append(ours[b.start])
    their_names, our_names = _names(old, pairing.theirs), _names(stable, pairing.ours)
    called = {
        word for j in pairing.ours for word, after in pairwise(stable.keys[j]) if after == "("
    }
    renames = {
        name: other
        for name, (other, *again) in stand_ins.items()
        if set(again) <= {other} and all(map(_is_projects, (name, other))) and name not in our_names
        # A patch's lines are set among stable ones, which use the stable name of a variable.
        if other not in their_names or (again and other not in called)
    }
    targets = list(renames.values())
    return {name: ours for name, ours in renames.items() if targets.count(ours) == 1}


def _is_projects(word: str) -> bool:
    """One library function in place of another, as strncpy for strcpy, is no rename."""
    return is_name(word) and not is_system_name(word) and not iskeyword(word)


def _names(code: Code, span: range) -> set[str]:
    return {word for index in span for word in code.units[index].words}
