"""The words in which differences between two sections are told.

For example:

    `if (n > max)` and `if (n >= max)`     `>` for `>=`
    five statements, one a condition       `if (!p)`, `a();`, `b();` and 2 more
"""

from collections.abc import Sequence
from typing import NamedTuple

from backporter_executor.base.finding_codes import Rank
from backporter_executor.base.sequences import Edit, differences
from backporter_executor.semantics.sections import SectionStatement

_MAX_QUOTED = 3  # statements in one finding; the rest are counted
_MAX_BRIDGE = 2  # equal words between two differences that are still quoted as one


class Difference(NamedTuple):
    code: str
    rank: Rank
    text: str
    line: int  # of the result
    about: Sequence[SectionStatement] = ()  # the statements of upstream's that it accounts for
    cause: str = ""  # what another difference, of the same code, may have in common with it


def listed(texts: Sequence[str]) -> str:
    shown, rest = list(texts[:_MAX_QUOTED]), len(texts) - _MAX_QUOTED
    if rest > 0:
        shown.append(f"{rest} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def quoted(items: Sequence[SectionStatement]) -> str:
    """Where not all can be shown, conditions are."""
    by_weight = sorted(range(len(items)), key=lambda n: items[n].kind != "condition")
    order = sorted(by_weight[:_MAX_QUOTED]) + by_weight[_MAX_QUOTED:]
    return listed([items[n].quoted for n in order])


def changed_words(theirs: SectionStatement, ours: SectionStatement) -> str:
    """What `ours` has in place of `theirs`. A quotation may end before the words that differ."""
    changes = []
    for removed, added in _phrases(theirs, ours):
        gone = theirs._replace(words=theirs.words[removed.start : removed.stop]).quoted
        come = ours._replace(words=ours.words[added.start : added.stop]).quoted
        if removed and added:
            changes.append(f"{come} for {gone}")
        else:
            changes.append(f"without {gone}" if removed else f"with {come}")
    return listed(list(dict.fromkeys(changes)))


def _phrases(theirs: SectionStatement, ours: SectionStatement) -> list[Edit]:
    """Changes with only a word or two between them read better as one."""
    found: list[Edit] = []
    for edit in differences(theirs.words, ours.words):
        if found and edit.removed.start - found[-1].removed.stop <= _MAX_BRIDGE:
            spans = zip(found.pop(), edit, strict=True)
            found.append(Edit(*(range(first.start, last.stop) for first, last in spans)))
        else:
            found.append(edit)
    return found
