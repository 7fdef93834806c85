"""Drifted code: the fix removes a stretch, of which a part is worded otherwise here, or missing.

upstream removes            the stable file has
if (mode === FAST) {        if (mode == FAST) {       the same, in another spelling
    count_use(job);                                   never here
    note(job, "fast");          note(job, "quick");   differs, but steers and calls no more
}                           }
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from backporter_executor.base.sequences import Edit, cut
from backporter_executor.resolve import thresholds
from backporter_executor.resolve.code.edits import joined
from backporter_executor.resolve.code.pairing import Pairing, likeness
from backporter_executor.resolve.code.structure import stands_alone
from backporter_executor.resolve.code.units import OPEN, UnitFile
from backporter_executor.resolve.code.wording import says_no_more
from backporter_executor.syntax.expressions import arguments
from backporter_executor.syntax.language import Language

RULE = "drifted"
MESSAGE = "the code that the fix removes is worded a little differently here, and is removed too"
OWN = "the block that the fix deletes has variables of its own here, which go with it"
LACKING = "a part of the code that the fix removes or moves is not in this file"

_STEERING = frozenset({"exit", "condition", "else", "loop"})


def may_remove(pairing: Pairing, new: UnitFile, edit: Edit, unlike: Sequence[int]) -> bool:
    """Whether the stable units for `unlike` may go. Not one that steers, or that does more."""
    language, removed, differing = pairing.old.language, edit.removed, 0
    for index in unlike:
        theirs, ours = pairing.old.units[index], pairing.stable.units[pairing.partner[index]]
        if language.blocks != "none" and says_no_more(language, ours.key, theirs.key):
            continue
        steers = ours.kind in _STEERING and not _ends_a_dropped_check(pairing, new, edit, index)
        if ours.role != "statement" or steers or ours.words[0] == "assert":
            return False
        if _calls(language, ours.words) > _calls(language, theirs.words):
            return False
        differing += not _is_the_same_call(pairing, index)
    return 2 * differing <= len(removed)


def _is_the_same_call(pairing: Pairing, index: int) -> bool:
    """Whether both call one function between the same neighbours, with much the same arguments."""
    theirs, ours = pairing.old.keys[index], pairing.stable.keys[pairing.partner[index]]
    calls = [arguments(words, 1) for words in (theirs, ours)]
    return (
        theirs[0] == ours[0]
        and len({len(call[0]) if call else -n for n, call in enumerate(calls, 1)}) == 1
        and likeness(theirs, ours) >= thresholds.SAME_CHECK
        and pairing.is_held(range(index, index + 1))
    )


def _ends_a_dropped_check(pairing: Pairing, new: UnitFile, edit: Edit, index: int) -> bool:
    """Whether it only returns another value from a check that the fix does away with."""
    old, added = pairing.old, cut(new.units, edit.added)
    head = index - 1 - (old.unit(index - 1).words == OPEN)
    is_check = (
        head in edit.removed and pairing.is_exact(head) and old.units[head].kind == "condition"
    )
    exits = old.units[index], pairing.stable.units[pairing.partner[index]]
    # A new `return` would have upstream's kind of value.
    return (
        is_check
        and all(unit.words[0] == "return" for unit in exits)
        and not any(unit.key == old.keys[head] or "return" in unit.words for unit in added)
    )


def may_lack(pairing: Pairing, removed: range, lacking: Sequence[int]) -> bool:
    """Whether these few statements were never here: nothing stands for them, here or nearby."""
    old, stable = pairing.old, pairing.stable
    if old.language.blocks == "none" or 2 * len(lacking) > len(removed):
        return False
    free = {stable.keys[j] for j in pairing.ours if j not in pairing.origin}
    for index in lacking:
        unit, other_end = old.units[index], old.closers.get(index, old.openers.get(index, index))
        governs = unit.is_head or unit.words[-1] == ":" or unit.kind == "attribute"
        if other_end not in lacking or (governs and index + 1 not in lacking):
            return False
        if unit.role == "clause" or (old.unit(index - 1).is_head and index - 1 not in lacking):
            return False
        if pairing.between(index, index) or (not unit.is_brace and unit.key in free):
            return False
    return True


def was_never_here(pairing: Pairing, new: UnitFile, removed: range) -> bool:
    """Whether the neighbours of these statements meet here, and the file has nothing like them."""
    old, stable = pairing.old, pairing.stable
    units, ends = cut(old.units, removed), (removed.start - 1, removed.stop)
    if old.language.blocks == "none" or not stands_alone(old, removed):
        return False
    if not all(map(pairing.is_exact, ends)) or pairing.between(removed.start, removed.stop):
        return False
    free = [stable.keys[j] for j in pairing.ours if j not in pairing.origin]
    worded = [unit.key for unit in units if not unit.is_brace and unit.directive != "endif"]
    has_a_like = any(likeness(a, b) >= thresholds.SAME_CHECK for a in worded for b in free)
    # With more copies than upstream has left, the code has only gone elsewhere in that file.
    return not has_a_like and all(
        len(code.places.get(key, ())) <= len(old.places[key]) - count
        for key, count in Counter(worded).items()
        for code in (stable, new)
    )


def go_with_their_block(pairing: Pairing, edit: Edit, target: range, own: Sequence[int]) -> bool:
    """Whether these few stable statements only serve a block that the fix deletes whole.

    They declare its variables. Any other statement might be a fix of the stable tree's.
    """
    stable = pairing.stable

    def only_serves(index: int) -> bool:
        words, opener = stable.units[index].words, stable.enclosing(index)[0]
        is_inside = opener in target and stable.closers.get(opener, -1) in target
        statement = stable.statement_of(index)
        return is_inside and "=" in words and bool(stable.language.declared(statement))

    return not edit.added and 2 * len(own) <= len(edit.removed) and all(map(only_serves, own))


def bridged(pairing: Pairing, edits: Sequence[Edit]) -> list[Edit]:
    """`edits`, where two are one if the stable file has nothing of what lies between them."""
    result: list[Edit] = []
    for edit in edits:
        between = range(result[-1].removed.stop if result else 0, edit.removed.start)
        if result and between and not any(i in pairing.partner for i in between):
            both = joined(result[-1], edit)
            if may_lack(pairing, both.removed, between):
                result[-1] = both
                continue
        result.append(edit)
    return result


def _calls(language: Language, words: Sequence[str]) -> int:
    """A macro in capitals mostly wraps a call, and is not counted."""
    called = (word for word, after in pairwise(words) if after == "(")
    return sum(language.is_name(word) and not word.isupper() for word in called)
