"""Merging into a file that has regions already, as when two of upstream's files are one here.

Each region is merged as one line that nothing matches, and is put back afterwards. So no edit lands
between its markers, and no new region holds it or lies inside it.
"""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from backporter_executor.resolve.lines.markers import Sides, find_regions
from backporter_executor.resolve.lines.merge import Piece


def folded(lines: Sequence[bytes], marker_size: int) -> tuple[list[bytes], dict[bytes, Sides]]:
    """The lines with a stand-in for each region, and what each stands for."""
    result, earlier = list(lines), {}
    for region in reversed(find_regions(lines, marker_size)[0]):
        stand_in = b"\0%d\n" % region.start_line  # no text file has a NUL
        earlier[stand_in] = region.sides
        result[region.start_line - 1 : region.end_line] = [stand_in]
    return result, earlier


def unfolded(pieces: Sequence[Piece], earlier: Mapping[bytes, Sides]) -> Iterator[Piece]:
    """A new region that would hold an earlier one begins after it."""
    for piece in pieces:
        if isinstance(piece, Sides):
            end = max((n + 1 for n, line in enumerate(piece.ours) if line in earlier), default=0)
            yield from (earlier.get(line, line) for line in piece.ours[:end])
            yield replace(piece, ours=piece.ours[end:])
        else:
            yield earlier.get(piece, piece)
