"""A second function of the same name, which only the stable file has, takes the fix too.

    upstream                     stable
    func (s *Api) Pull()         func (s *Api) Pull()       fixed by the merge
                                 func (s *OldApi) Pull()    gets the same edits

It must have most of the function's statements, and a place for each of its edits. If one of those
places is not sure, the edits are left as conflicts.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from backporter_executor.base.sequences import Edit, differences
from backporter_executor.resolve import thresholds
from backporter_executor.resolve.code.edits import code_edits
from backporter_executor.resolve.code.pairing import Pairing
from backporter_executor.resolve.code.splicing import Rewrite, reads_back, spliced
from backporter_executor.resolve.code.units import UnitFile
from backporter_executor.resolve.lines.file_merge import PartialMerge
from backporter_executor.resolve.lines.merge import Versions, side_of
from backporter_executor.resolve.lines.reopening import reopened
from backporter_executor.resolve.model import Adaptation
from backporter_executor.resolve.rules.place_edits import EditPlacer
from backporter_executor.syntax.model import short_name
from backporter_executor.syntax.source import parse

RULE = "sweep"

_TELLING_BYTES = 40  # a shorter line is in many functions


def settle(path: str, versions: Versions, settled: PartialMerge) -> PartialMerge:
    """`settled`, which has no conflict, with the fix in each twin."""
    if not _may_have_one(versions):
        return settled
    result = side_of(settled.pieces, "ours")[0]
    sides = versions.old, versions.new, result
    old, new, merged = (UnitFile(parse(path, b"".join(lines))) for lines in sides)
    edits = code_edits(old, new)
    placer = EditPlacer(old, new, merged, edits)
    names, placed = [], []
    for name, pairing, own in _twins(old, new, merged, edits):
        found = [each for edit in own if (each := placer.place(pairing, edit, name))]
        if len(found) == len(own):
            names.append(name)
            placed += found
    rewrites = [Rewrite(merged.text_span(each.target), each.text) for each in placed]
    lines = spliced(merged, rewrites)
    if not rewrites or lines == list(result) or not reads_back(merged, rewrites, lines):
        return settled
    is_sure = all(each.is_sure for each in placed)
    outcome = "is fixed too" if is_sure else "may need the fix too"
    message = f"only this file has {', '.join(names)}, which has the same code and {outcome}"
    notes = [*settled.adaptations, Adaptation(RULE, path, message)]
    if is_sure:
        return PartialMerge(lines, (), notes)
    proposed = [edit.added for edit in differences(result, lines)]
    return PartialMerge(reopened(versions.stable, lines, versions.new, proposed), (), notes)


def _may_have_one(versions: Versions) -> bool:
    """Whether a line at an edit has more copies here than upstream. This needs no parsing."""
    theirs, ours = Counter(versions.old), Counter(versions.stable)
    new_pairs = set(zip(versions.new, versions.new[1:], strict=False))
    pairs = zip(versions.old, versions.old[1:], strict=False)
    at_an_edit = (line for pair in pairs if pair not in new_pairs for line in pair)
    return any(len(line) >= _TELLING_BYTES and ours[line] > theirs[line] for line in at_an_edit)


def _twins(
    old: UnitFile, new: UnitFile, merged: UnitFile, edits: Sequence[Edit]
) -> Iterator[tuple[str, Pairing, list[Edit]]]:
    edited = dict.fromkeys(filter(None, (old.function_of(edit.removed) for edit in edits)))
    short_names = Counter(short_name(name) for name in old.functions)
    for name, theirs in edited:
        # Where upstream has two of the name, it has chosen between them.
        if name not in merged.functions or short_names[short_name(name)] > 1:
            continue
        own = [edit for edit in edits if old.function_of(edit.removed) == (name, theirs)]
        for other, (ours, *overloads) in merged.functions.items():
            is_upstreams = other in old.functions or other in new.functions
            if short_name(other) == short_name(name) and not (is_upstreams or overloads):
                pairing = Pairing(old, merged, theirs, ours, [edit.removed for edit in own])
                if len(pairing.partner) >= thresholds.TWIN_SHARE * len(theirs):
                    yield other, pairing, own
