"""The code that is most closely tied to an edit must be the same, whatever it does.

    pg->flags |= CHECKED;       the fix
    if (pg->flags & DIRTY)      upstream's flush()
    if (pg->flags == DIRTY)     the stable one, which now skips each checked page

The other checks each know a kind of harm, and there is no end to the kinds. This one knows none. It
walks outward from the edit, and doubts the differences that it meets on the way.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from backporter_executor.assurance.reliance.pairs import FunctionPair, side_by_side
from backporter_executor.assurance.reliance.tied_differences import may_matter
from backporter_executor.assurance.replay.correspondence import likeness
from backporter_executor.base.findings import Finding
from backporter_executor.semantics import thresholds
from backporter_executor.semantics.functions import Body
from backporter_executor.semantics.lookup import Lookup, added_items
from backporter_executor.semantics.passages import Difference, Line, Passage
from backporter_executor.semantics.routines import Routine
from backporter_executor.semantics.sections import TOP_LEVEL, SectionStatement, finding_at
from backporter_executor.semantics.ties import Ties
from backporter_executor.semantics.versions import StableVersions
from backporter_executor.semantics.walk import Way, walk_outward

_SHOWN = 3  # differences in one finding


def surrounding_doubts(lookup: Lookup, pairs: Sequence[FunctionPair]) -> Iterator[Finding]:
    """One for each function that differs, and one for what a file has outside its functions."""
    starts = list(filter(None, _edits(lookup, pairs)))
    edited = {edits[0].passage for edits in starts if edits[0].passage.function}
    ties = Ties(lookup, edited)
    met: dict[tuple[str, str], dict[Difference, tuple[Line, Way]]] = defaultdict(dict)
    for edits in starts[: thresholds.WALKS]:
        # The other checks have weighed each difference in the edited functions themselves.
        outside = (x for x in walk_outward(ties, edits) if x[0].passage not in edited)
        for line, way in islice(outside, thresholds.TIED_STATEMENTS):
            if may_matter(line, way.ties[-1]):
                met[line.passage.place].setdefault(line.passage.differences[line], (line, way))
    return map(_finding, met.values())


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


def _finding(met: Mapping[Difference, tuple[Line, Way]]) -> Finding:
    line, way = next(iter(met.values()))
    names = ", ".join(dict.fromkeys(f"`{each.name}`" for each in way.ties if each.name))
    edit = f"{way.edit.item.quoted} ({way.edit.passage.source.path}:{way.edit.item.line})"
    shown = list(dict.fromkeys(_shown(each, at) for each, (at, _) in met.items()))
    if rest := shown[_SHOWN:]:
        shown[_SHOWN:] = [f"and {len(rest)} more"]
    at = (_likest(next(iter(met)).ours, line) or line.passage.ours.items[0]).line
    text = f"{'; '.join(shown)}. That is tied by {names or 'its block'} to the new {edit}"
    return finding_at(line.passage.source, at, "TIED_CODE_DIFFERS", text)


def _shown(difference: Difference, line: Line) -> str:
    there, here = (_likest(side, line) for side in difference)
    if there and here and there.words == here.words:
        return f"{here.quoted} is in another place than upstream's (its line {there.line})"
    return side_by_side(there, here)


def _likest(side: Sequence[Line], line: Line) -> SectionStatement | None:
    if line in side:
        return line.item
    return max((x.item for x in side), key=lambda each: likeness(each, line.item), default=None)
