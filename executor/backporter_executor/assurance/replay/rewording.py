"""A statement that the fix edits, and that the stable code has in other words.

For example:

    upstream    if (size(p) < 4)     ->  if (!p || size(p) < 4)
    stable      if (length(p) < 4)   ->  if (!p || length(p) < 4)
"""

from collections.abc import Sequence
from itertools import product

from backporter_executor.assurance.replay.correspondence import likeness
from backporter_executor.base.sequences import Edit, cut, differences, inner_differences
from backporter_executor.semantics.effects import bare_call, is_log
from backporter_executor.semantics.sections import SectionStatement
from backporter_executor.semantics.spelling import plainly_spelled
from backporter_executor.syntax.expressions import WordEdit, interfere
from backporter_executor.syntax.model import Words


def merge_into(
    added: list[SectionStatement],
    theirs: SectionStatement,
    ours: SectionStatement,
    result: Sequence[SectionStatement],
) -> bool:
    """Give the new form of `theirs` what `ours` has of its own, if the two edits are apart.

    Where a word is repeated, an edit can be read in two ways. `result` chooses between them.
    """
    index = max(range(len(added)), key=lambda i: likeness(theirs, added[i]), default=None)
    if index is None:
        return False
    fixes, owns = (_readings(theirs.words, each.words) for each in (added[index], ours))
    merges = [x for fix, own in product(fixes, owns) if (x := _merged(theirs, fix, own))]
    if merges:
        made = (item.words for item in result if item.words in merges)
        added[index] = added[index]._replace(words=next(made, merges[0]))
    return bool(merges)


def may_stand_for(theirs: SectionStatement, ours: SectionStatement) -> bool:
    """Whether they are one but for spelling, or both only log and differ in their text alone."""
    if plainly_spelled(theirs) == plainly_spelled(ours):
        return True
    call = bare_call(ours.language, ours.words)
    one, other = ([word for word in each.words if word[0] != '"'] for each in (theirs, ours))
    return bool(call and is_log(call)) and one == other


def _readings(old: Words, new: Words) -> list[list[WordEdit]]:
    def with_words(edits: Sequence[Edit]) -> list[WordEdit]:
        return [WordEdit(removed, cut(new, added)) for removed, added in edits]

    return [with_words(find(old, new)) for find in (differences, inner_differences)]


def _merged(theirs: SectionStatement, fix: list[WordEdit], own: list[WordEdit]) -> Words:
    """Empty where the two edits meet, or may regroup one expression."""
    if any(_meet(theirs, one, other) for one, other in product(fix, own)):
        return ()
    if interfere(theirs.words, own, fix):
        return ()
    words = list(theirs.words)
    for span, replacement in sorted(fix + own, key=lambda x: (-x.removed.start, -x.removed.stop)):
        words[span.start : span.stop] = replacement
    return tuple(words)


def _meet(theirs: SectionStatement, fix: WordEdit, own: WordEdit) -> bool:
    """Edits that touch could be made in either order, unless `own` only puts a name for a name."""
    one, other = fix.removed, own.removed
    names = *cut(theirs.words, other), *own.added
    is_renaming = len(other) == len(own.added) == 1 and all(map(theirs.language.is_name, names))
    if is_renaming and names[0] not in fix.added:
        return other.start in one
    return one.start <= other.stop and other.start <= one.stop
