"""How a section of the result departs from upstream's edit, in a reviewer's words.

For example:

    upstream adds    if (n >= max) return;
    the result adds  if (n > max) return;     DIFFERENT_EDIT, `>` for `>=`, and read early
    upstream adds    log("bad size");
    the result adds  log("Bad size");         DIFFERENT_EDIT too, and read last
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from backporter_executor.assurance.replay.account import Account, Items, Revision
from backporter_executor.assurance.replay.order import misplacements
from backporter_executor.assurance.replay.wording import Difference, changed_words, quoted
from backporter_executor.base.finding_codes import Rank
from backporter_executor.base.sequences import cut
from backporter_executor.semantics.effects import bare_call, is_report
from backporter_executor.semantics.sections import SectionStatement
from backporter_executor.semantics.spelling import plainly_spelled
from backporter_executor.syntax.expressions import word_edits

IsKnown = Callable[[str], bool]  # whether the result's file has a name

_CHECKS = ("condition", "else", "loop", "exit")
_GROUPING = frozenset({"&&", "||", "!", "and", "or", "not", "?", "=", "<<", ">>", *"+-*/%&|^"})


def departures(
    before: Items, expected: Items, actual: Items, is_known: IsKnown
) -> list[Difference]:
    """Where it is sure what the section should hold. Empty only if it holds just that."""
    if len(expected) == len(actual) and all(map(_says_the_same, expected, actual)):
        return []
    found = differences(Revision(before, expected), Revision(before, actual), is_known)
    return found or [_first_departure(Revision(expected, actual))]


def differences(
    theirs: Revision, ours: Revision, is_known: IsKnown, merged: Items = ()
) -> list[Difference]:
    """`merged` are statements known to be upstream's edit, made in the stable code's own words."""
    account = Account(theirs, ours)
    return [
        *_lost(account),
        *_missing(account, is_known),
        *_staying(account),
        *_changed(account, is_known, merged),
        *misplacements(account),
        *_extra(account),
    ]


def _says_the_same(one: SectionStatement, other: SectionStatement) -> bool:
    is_same = one.words == other.words or plainly_spelled(one) == plainly_spelled(other)
    return is_same and one.depth == other.depth


def _first_departure(departure: Revision) -> Difference:
    """The same statements, and only common ones are out of place."""
    item = departure.new[departure.come[0]] if departure.come else departure.old[departure.gone[0]]
    if [each.words for each in departure.old] == [each.words for each in departure.new]:
        code, text = "OTHER_BLOCK", "is not in the block where it belongs"
    else:
        code, text = "MOVED_EDIT", "is out of upstream's order"
    return Difference(code, Rank.CHECK, f"{item.quoted} {text}", item.line)


def _lost(account: Account) -> Iterator[Difference]:
    ours = account.ours
    for run in _runs(account.lost):
        text = (
            f"the result removes {quoted([ours.old[n] for n in run])}, and upstream's fix does not"
        )
        line = _line(ours, ours.place_of(run[0]))
        yield Difference("EXTRA_EDIT", Rank.LOST, text, line, cause=_cause("lost", ours.old, run))
    for before, after in account.rewritten.items():
        old, new = ours.old[before], ours.new[after]
        change = changed_words(old, new)
        text = f"the result changes {old.quoted} ({change}), and upstream's fix does not"
        rank = Rank.CHECK if old.kind in _CHECKS else Rank.EDIT
        yield Difference("EXTRA_EDIT", rank, text, new.line, cause=change)
    if pairs := sorted(account.superseded.items()):
        about, items = [account.theirs.old[i] for i, _ in pairs], [ours.old[j] for _, j in pairs]
        text = f"the result removes {quoted(items)}, where upstream's fix removes {quoted(about)}"
        line = _line(ours, ours.place_of(pairs[0][1]))
        yield Difference("DIFFERENT_EDIT", Rank.ADAPTED, text, line, about)


def _missing(account: Account, is_known: IsKnown) -> Iterator[Difference]:
    for run in _runs(account.missing):
        items = [account.theirs.new[n] for n in run]
        anchors = (account.counterparts.get(n) for n in reversed(range(run[0])))
        place = next((each + 1 for each in anchors if each is not None), 0)
        # What is about things that this file lacks is often left out on purpose.
        subject = next((item for item in items if item.kind == "condition"), items[0])
        if not all(map(is_known, subject.variables)):
            rank = Rank.ADAPTED
        else:
            rank = Rank.CHECK if any(map(_protects, items)) else Rank.EDIT
        text = f"upstream's {quoted(items)} {'are' if run[1:] else 'is'} missing"
        cause = _cause("missing", account.theirs.new, run)
        yield Difference("MISSING_EDIT", rank, text, _line(account.ours, place), items, cause)


def _protects(item: SectionStatement) -> bool:
    """A fix's step that is left out, such as a reset or a release, is as grave as its check."""
    call = bare_call(item.language, item.words)
    is_step = item.kind == "plain" and item.depth > 0 and item.language.blocks != "none"
    return item.kind in _CHECKS or (is_step and not (call and is_report(call)))


def _staying(account: Account) -> Iterator[Difference]:
    """Upstream's very statements are one finding, and the stable code's like ones another."""
    by_rank = defaultdict(list)
    for i, k in account.staying.items():
        theirs, ours = account.theirs.old[i], account.ours.new[k]
        by_rank[Rank.CHECK if theirs.words == ours.words else Rank.ADAPTED].append((theirs, ours))
    for rank, pairs in by_rank.items():
        about, items = zip(*pairs, strict=True)
        removed = "which upstream's fix removes"
        if rank is Rank.ADAPTED:
            removed = f"where upstream's fix removes {quoted(about)}"
        text = f"the result keeps {quoted(items)}, {removed}"
        yield Difference("MISSING_EDIT", rank, text, items[0].line, about)


def _changed(account: Account, is_known: IsKnown, merged: Items) -> Iterator[Difference]:
    right = {item.words for item in merged}
    for i, k in sorted(account.changed.items()):
        theirs, ours = account.theirs.new[i], account.ours.new[k]
        if ours.words not in right:
            change = changed_words(theirs, ours)
            text = (
                f"{ours.quoted_beside(theirs)} stands for {theirs.quoted_beside(ours)} ({change})"
            )
            rank = _rank_of_change(theirs, ours, account.ours, is_known)
            yield Difference("DIFFERENT_EDIT", rank, text, ours.line, [theirs], change)


def _rank_of_change(
    theirs: SectionStatement, ours: SectionStatement, result: Revision, is_known: IsKnown
) -> Rank:
    """Grave if some part of the change has no cause in what the stable file lacks."""
    ranks = [Rank.SPELLING]
    is_name = theirs.language.is_name
    for removed, added in word_edits(theirs.words, ours.words):
        gone = cut(theirs.words, removed)
        if all(_only_spells(word, theirs) for word in (*gone, *added)):
            continue
        if any(is_name(word) and not is_known(word) for word in gone):
            ranks.append(Rank.ADAPTED)
        else:
            ranks.append(Rank.CHECK if theirs.kind in _CHECKS else Rank.EDIT)
    return min(ranks)


def _only_spells(word: str, item: SectionStatement) -> bool:
    """A text that no check tests, or a bracket where there is no more than one way to group."""
    if word in ("(", ")"):
        return len(_GROUPING.intersection(item.words)) < 2
    return word in ("{", "}") or (word[-1] in "\"'" and item.kind != "condition")


def _extra(account: Account) -> Iterator[Difference]:
    for run in _runs(account.extra):
        items = [account.ours.new[n] for n in run]
        text = f"the result adds {quoted(items)}, and upstream's fix does not"
        is_upstreams = all(account.theirs.old_counts[item.words] for item in items)
        text += ", as upstream had that already" if is_upstreams else ""
        is_grave = not is_upstreams and any(item.kind in _CHECKS for item in items)
        rank, cause = (
            Rank.EDIT if is_grave else Rank.ADAPTED,
            _cause("extra", account.ours.new, run),
        )
        yield Difference("EXTRA_EDIT", rank, text, items[0].line, cause=cause)


def _cause(fate: str, items: Items, run: Sequence[int]) -> str:
    """The same statements with the same fate, in any function."""
    return " ".join((fate, *(word for index in run for word in items[index].words)))


def _runs(indexes: Sequence[int]) -> Iterator[list[int]]:
    for _, run in groupby(enumerate(indexes), lambda each: each[1] - each[0]):
        yield [index for _, index in run]


def _line(revision: Revision, place: int) -> int:
    return revision.new[min(place, len(revision.new) - 1)].line if revision.new else 0
