"""The least conflicts: one for each of upstream's edits, against the stable lines in its place.

    upstream        stable
    open(f)         open(f, mode)
    - read(f, n)    read(f, size)     only this line conflicts
    + read(f, m)
    close(f)        shut(f)

Git would mark all three lines. It may also take a line that upstream has on both sides of a moved
one for an addition, and leave it outside the markers. Here all that is outside is stable code, or
an edit to comments whose lines and neighbours are the same in both files.
"""

from bisect import bisect_left
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from backporter_executor.base.sequences import (
    Edit,
    align,
    cut,
    gaps,
    inner_differences,
    overlap,
    tightened,
)
from backporter_executor.resolve import thresholds
from backporter_executor.resolve.lines.markers import Sides
from backporter_executor.resolve.lines.merge import Piece, Versions


class OpenEdit(NamedTuple):
    """The lines of an edit that is still to be made."""

    removed: range
    added: range
    ours: range | None  # the stable lines that it is about, if they are known


def narrowed(versions: Versions, open_edits: Sequence[OpenEdit]) -> list[Piece]:
    """`open_edits` are all of the edits to the code, as a comparison of statements found them."""
    old, new, stable = versions.old, versions.new, versions.stable
    pieces: list[Piece] = []
    done = 0
    for edit, place in sorted(_located(versions, open_edits), key=lambda each: each[1].start):
        (removed, added), ours = edit, range(max(place.start, done), max(place.stop, done))
        sides = Sides(cut(stable, ours), cut(old, removed), cut(new, added))
        is_clean = _with_neighbours(old, removed) == _with_neighbours(stable, ours)
        is_clean &= not any(_is_part_of(edit, other) for other in open_edits)
        pieces += stable[done : ours.start]
        pieces += sides.theirs if is_clean or (ours and sides.ours == sides.theirs) else [sides]
        done = ours.stop
    return [*pieces, *stable[done:]]


def _located(versions: Versions, open_edits: Sequence[OpenEdit]) -> list[tuple[Edit, range]]:
    """Each edit to the lines, with the stable lines in its place."""
    old, new, stable = versions.old, versions.new, versions.stable
    pairs = [(-1, -1), *_paired_lines(old, stable), (len(old), len(stable))]
    paired = {line for line, _ in pairs}
    placed: list[tuple[Edit, range]] = []
    for edit in tightened(inner_differences(old, new), old, new):
        parts = [each for each in open_edits if _is_part_of(edit, each)]
        ours = _counterpart(pairs, edit.removed)
        edit, ours = _by_statements(stable, edit, ours, parts)
        is_lost = parts and all(each.ours is None for each in parts)
        if (is_lost and paired.isdisjoint(edit.removed)) or _is_vague(edit, ours):
            ours = range(ours.start, ours.start)
        if placed and _belong_together(old, *placed[-1], edit, ours):
            first, first_ours = placed.pop()
            edit, ours = Edit(*map(_hull, first, edit)), _hull(first_ours, ours)
        placed.append((edit, ours))
    return placed


def _by_statements(
    stable: Sequence[bytes], edit: Edit, ours: range, parts: Sequence[OpenEdit]
) -> tuple[Edit, range]:
    """Lines also pair by chance, so where the statements show another place, that one counts."""
    if not (known := [each.ours for each in parts if each.ours is not None]):
        return edit, ours
    is_borne_out = any(_adjoin(stable, ours, each) for each in known)
    if not is_borne_out or len(ours) > len(_hull(*known)) + len(edit.removed):
        # These are whole statements, so upstream's sides must be as well.
        wholes = (each[:2] for each in parts if each.removed and each.added)
        return Edit(*map(_hull, edit, *wholes)), _hull(*known)
    hides_stable_code = any(known) and not (edit.removed or ours)
    return edit, _hull(ours, *known) if hides_stable_code else ours


def _is_part_of(edit: Edit, other: OpenEdit) -> bool:
    return _meet(edit.removed, other.removed) or _meet(edit.added, other.added)


def _meet(one: range, other: range) -> bool:
    return one.start <= other.stop and other.start <= one.stop


def _adjoin(lines: Sequence[bytes], one: range, other: range) -> bool:
    """Whether at most blank lines lie between them."""
    between = lines[min(one.stop, other.stop) : max(one.start, other.start)]
    return not any(map(bytes.strip, between))


def _hull(*spans: range) -> range:
    return range(min(each.start for each in spans), max(each.stop for each in spans))


def _is_vague(edit: Edit, ours: range) -> bool:
    """So many stable lines are not the edit's place, but all that lies between two that match."""
    return len(ours) > 2 * len(edit.removed) + thresholds.REGION_SLACK


def _paired_lines(old: Sequence[bytes], stable: Sequence[bytes]) -> list[tuple[int, int]]:
    """Lines that differ at most in spacing, and between those the ones that are much alike."""
    pairs = align(*([b"".join(line.split()) for line in side] for side in (old, stable)))
    for a, b in list(gaps(pairs, len(old), len(stable))):
        if len(a) == len(b) and all(
            _are_alike(old[i], stable[j]) for i, j in zip(a, b, strict=True)
        ):
            pairs += zip(a, b, strict=True)
    return sorted(pairs)


def _are_alike(one: bytes, other: bytes) -> bool:
    return (
        SequenceMatcher(None, one.strip(), other.strip()).quick_ratio()
        >= thresholds.UNIT_SIMILARITY
    )


def _counterpart(pairs: Sequence[tuple[int, int]], removed: range) -> range:
    """The stable lines for `removed`. At an end that has no partner, all up to the next pair."""
    first, last = (bisect_left(pairs, (line, -1)) for line in (removed.start, removed.stop))
    start = (
        pairs[first][1] if removed and pairs[first][0] == removed.start else pairs[first - 1][1] + 1
    )
    is_closed = removed and pairs[last - 1][0] == removed.stop - 1
    return range(start, pairs[last - 1][1] + 1 if is_closed else pairs[last][1])


def _belong_together(
    old: Sequence[bytes], first: Edit, first_ours: range, second: Edit, second_ours: range
) -> bool:
    """Whether two edits share stable lines, or have only brackets and blank lines between them."""
    between = b"".join(old[first.removed.stop : second.removed.start])
    is_close = not _is_vague(Edit(*map(_hull, first, second)), _hull(first_ours, second_ours))
    is_near = second.removed.start - first.removed.stop <= thresholds.REGION_SLACK
    is_one_place = first_ours.start == second_ours.stop == first_ours.stop
    is_shared = overlap(first_ours, second_ours) or (is_near and is_one_place)
    return is_close and (is_shared or not between.strip(b" \t\r\n{}();"))


def _with_neighbours(lines: Sequence[bytes], span: range) -> list[Sequence[bytes]]:
    return [lines[max(0, span.start - 1) : span.start], lines[span.start : span.stop + 1]]
