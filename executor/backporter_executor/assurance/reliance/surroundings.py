"""The code that is most closely tied to an edit must be the same, whatever it does.

    pg->flags |= CHECKED;       the fix
    if (pg->flags & DIRTY)      upstream's flush()
    if (pg->flags == DIRTY)     the stable one, which now skips each checked page

The other checks each know a kind of harm, and there is no end to the kinds. This one knows none. It
walks outward from the edit, and doubts the differences that it meets on the way.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from backporter_executor.assurance.reliance.pairs import FunctionPair, side_by_side
from backporter_executor.assurance.replay.correspondence import likeness
from backporter_executor.base.findings import Finding
from backporter_executor.base.sequences import differences
from backporter_executor.semantics import thresholds
from backporter_executor.semantics.functions import Body
from backporter_executor.semantics.gists import is_idle
from backporter_executor.semantics.lookup import Lookup, added_items
from backporter_executor.semantics.passages import Line, Passage
from backporter_executor.semantics.phrases import last_name
from backporter_executor.semantics.routines import Routine
from backporter_executor.semantics.sections import TOP_LEVEL, SectionStatement, finding_at
from backporter_executor.semantics.ties import Tie, Ties
from backporter_executor.semantics.versions import StableVersions
from backporter_executor.semantics.walk import Way, walk_outward
from backporter_executor.syntax.model import Words


def surrounding_doubts(lookup: Lookup, pairs: Sequence[FunctionPair]) -> Iterator[Finding]:
    """One for each function that differs, and one for what a file has outside its functions."""
    starts = list(filter(None, _edits(lookup, pairs)))
    edited = {edits[0].passage for edits in starts if edits[0].passage.function}
    ties, told = Ties(lookup, edited), set()
    for edits in starts[: thresholds.WALKS]:
        outside = 0
        for line, way in walk_outward(ties, edits):
            passage = line.passage
            if passage.place not in told and _may_matter(line, way, is_edited=passage in edited):
                told.add(passage.place)
                yield _finding(line, way)
            outside += passage not in edited
            if outside == thresholds.TIED_STATEMENTS:
                break


def _edits(lookup: Lookup, pairs: Sequence[FunctionPair]) -> Iterator[list[Line]]:
    """Those of each older function, and then what each file has gained outside those."""
    for pair in (each for each in pairs if each.full_name and each.ours.earlier):
        sources = pair.upstream.new, pair.stable.after
        passage = Passage(sources, pair.full_name, pair.theirs, pair.ours)
        places = (each.ours for each in (*pair.edits, *(place for _, place in pair.removals)))
        yield [Line(passage, pair.ours, each) for each in places if _acts(pair.ours, each)]
    for stable in (each for each in lookup.stables if each.after.language.blocks != "none"):
        yield from _additions(stable)


def _additions(stable: StableVersions) -> Iterator[list[Line]]:
    """Each new function, and all the new statements outside any."""
    after, top_level = stable.after, Body(stable.new_sections[TOP_LEVEL])
    added = [index for key, index, _ in added_items(stable) if key == TOP_LEVEL]
    around = {index: after.function_at(top_level.items[index].line) for index in added}
    for function in dict.fromkeys(filter(None, around.values())):
        body = Routine(after, function)
        yield Passage((after, after), function.name, body, body).lines
    passage = Passage((after, after), "", top_level, top_level)
    yield passage.lines_at(top_level, (each for each in added if not around[each]))


def _acts(body: Body, index: int) -> bool:
    """A message does not, but a macro that reports a failure may also leave the function."""
    item = body.items[index]
    is_message = body.only_reports(index) and not item.words[0].isupper()
    return not (is_message or item.is_directive)


def _may_matter(line: Line, way: Way, *, is_edited: bool) -> bool:
    if is_edited and len(line.passage.ours.items) > thresholds.SHORT_FUNCTION:
        return False
    theirs, ours = line.passage.differences.get(line, ((), ()))
    if is_edited:  # the other checks have weighed each statement that only one tree has
        return bool(theirs and ours) and way.ties[-1].kind in ("variable", "name")
    if line.item.kind == "type" and "union" not in line.item.words:
        return bool(theirs or ours) and _is_other_type(line, theirs, ours)
    if len(theirs) == len(ours) == 1 and not line.passage.function:
        return not _has_more_items(theirs[0].item.words, ours[0].item.words)
    return bool(theirs) or (bool(ours) and _acts_on_tie(line, way.ties[-1]))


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
    inside = (line._replace(at=each) for each in line.body.block(line.at)[1:])
    if any(not is_idle(x.body, x.at) and x not in line.passage.differences for x in inside):
        return True  # it heads statements that always run upstream
    if tie.kind in ("variable", "name"):
        made = line.body.assignments[line.at]
        if made and line.passage.function:
            return last_name(tie.name) in (last_name(each).lstrip("@") for each in made.targets)
        return not (line.body.is_conditional(line.at) or line.item.kind == "exit")
    is_run = bool(line.passage.function) or (tie.name, "(") in pairwise(line.item.words)
    return tie.kind == "head" or (tie.kind == "users" and is_run)


def _finding(line: Line, way: Way) -> Finding:
    there, here = (_likest(side, line) for side in line.passage.differences[line])
    names = ", ".join(dict.fromkeys(f"`{each.name}`" for each in way.ties if each.name))
    why = f"the new {way.edit.item.quoted} is tied by {names or 'its block'} to code that differs"
    at = (here or line.passage.ours.items[0]).line
    text = f"{why}: {side_by_side(there, here)}"
    return finding_at(line.passage.source, at, "TIED_CODE_DIFFERS", text)


def _likest(side: Sequence[Line], line: Line) -> SectionStatement | None:
    if line in side:
        return line.item
    return max((x.item for x in side), key=lambda each: likeness(each, line.item), default=None)
