"""Marking a part of a finished file as a conflict again.

    stable          finished            reopened
    n = size(p);    n = size(p);        n = size(p);
                    check_size(n);      a region, as the tree has no check_size()
    copy(to, n);    copy(to, n + 1);    a region too, if upstream's line is `copy(dest, n + 1)`

As in any file with a conflict, no wording of the rules' own stays outside the regions.
"""

from collections.abc import Collection, Sequence

from backporter_executor.base.sequences import Edit, cut, differences, overlap
from backporter_executor.resolve.lines.markers import Sides
from backporter_executor.resolve.lines.merge import Piece


def reopened(
    stable: Sequence[bytes],
    result: Sequence[bytes],
    upstream: Sequence[bytes],
    doubted: Collection[range],
) -> list[Piece]:
    """`result` with a region at each of its `doubted` stretches of lines."""
    edits = differences(stable, result)
    known = _squeezed([*upstream, *stable])
    marked = [
        edit
        for edit in edits
        if any(_holds(edit.added, span) for span in doubted)
        or any(_squeezed([line]) not in known for line in cut(result, edit.added))
    ]
    if any(_opens_blocks(stable, result, edit) for edit in marked):
        marked = edits  # one of the others has the rest of that block
    regions = [(edit.added, cut(stable, edit.removed)) for edit in marked]
    # A line that the fix does not touch may need a name that it takes away.
    untouched = (s for s in doubted if s and not any(_holds(e.added, s) for e in marked))
    regions += ((span, cut(result, span)) for span in untouched)
    pieces: list[Piece] = list(result)
    for span, ours in sorted(regions, key=lambda each: (-each[0].start, -each[0].stop)):
        pieces[span.start : span.stop] = [Sides(ours, ours, cut(result, span))]
    return pieces


def _holds(added: range, span: range) -> bool:
    return overlap(added, span) if span else added.start <= span.start <= added.stop


def _squeezed(lines: Sequence[bytes]) -> bytes:
    return b"".join(b"".join(lines).split())


def _opens_blocks(stable: Sequence[bytes], result: Sequence[bytes], edit: Edit) -> bool:
    """Or closes some."""
    before, after = b"".join(cut(stable, edit.removed)), b"".join(cut(result, edit.added))
    return before.count(b"{") - before.count(b"}") != after.count(b"{") - after.count(b"}")
