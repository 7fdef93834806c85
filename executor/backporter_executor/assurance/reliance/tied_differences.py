"""Which of the differences that a walk meets are worth a look.

c->size = n + 1;        upstream has another statement there, or one more: always
c->size = 0;            only the stable tree has it, and it sets what led there: yes
if (!c->size) return;   only the stable tree has it, and it only refuses more: no
"""

from collections.abc import Sequence
from itertools import pairwise

from backporter_executor.base.sequences import differences
from backporter_executor.semantics.gists import is_idle
from backporter_executor.semantics.passages import Line
from backporter_executor.semantics.phrases import last_name
from backporter_executor.semantics.ties import Tie
from backporter_executor.syntax.model import Words


def may_matter(line: Line, tie: Tie) -> bool:
    theirs, ours = line.passage.differences.get(line, ((), ()))
    if line.item.kind == "type" and "union" not in line.item.words:
        return bool(theirs or ours) and _is_other_type(line, theirs, ours)
    if len(theirs) == len(ours) == 1 and not line.passage.function:
        return not _has_more_items(theirs[0].item.words, ours[0].item.words)
    return bool(theirs) or (bool(ours) and _acts_on_tie(line, tie))


def _is_other_type(line: Line, theirs: Sequence[Line], ours: Sequence[Line]) -> bool:
    """It lacks one of upstream's bases, has them in another order, or has a destructor besides."""
    there, here = (
        [word for x in side if x.item.kind == "type" for word in x.item.words if word[0].isupper()]
        for side in (theirs, ours)
    )
    if there and here:
        return [word for word in here if word in there] != there
    return "Drop" in here and line in ours


def _has_more_items(theirs: Words, ours: Words) -> bool:
    """A table on one line, which like any other may have rows of its own here."""
    edits = differences(theirs, ours)
    are_items = (not x.removed and "," in (ours[x.added[0]], ours[x.added[-1]]) for x in edits)
    return ("=", "{") in pairwise(ours) and all(are_items)


def _acts_on_tie(line: Line, tie: Tie) -> bool:
    """Of a statement that only the stable tree has. One more check, or reading, does no harm."""
    passage, body, at = line
    made = body.assignments[at]
    later = (Line(passage, body, each) for each in range(at + 1, len(body.items)))
    for shared in (x for x in later if not is_idle(body, x.at) and x not in passage.differences):
        if shared.at in body.block(at) or (made and body.paths[shared.at] & {*made.targets}):
            return True  # it decides whether upstream's statements run, or what they read
    if tie.kind in ("variable", "name"):
        if made and passage.function:
            return last_name(tie.name) in (last_name(each).lstrip("@") for each in made.targets)
        return not (body.is_conditional(at) or line.item.kind == "exit")
    is_run = bool(passage.function) or (tie.name, "(") in pairwise(line.item.words)
    return tie.kind == "head" or (tie.kind == "users" and is_run)
