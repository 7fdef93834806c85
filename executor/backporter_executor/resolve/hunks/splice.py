"""Upstream's file before and after a patch, rebuilt from the stable file and the hunks.

    stable file    hunk       old    new
    a              b          a      a
    b'            +check      b      b
    c              c          c      check
                                     c

Merging these three then shows where the stable file differs from the hunk, as b' does.
"""

from collections.abc import Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from backporter_executor.base.sequences import Edit, cut, inner_differences
from backporter_executor.base.textfile import TextFile, decode_text
from backporter_executor.fixes.diff import Hunk
from backporter_executor.resolve.hunks.balance import padding
from backporter_executor.resolve.hunks.locate import HunkMatch
from backporter_executor.resolve.lines.saved_form import SavedForm

_CONTEXT = 3  # lines around a hunk, as diff gives


class Spliced(Struct):
    old: list[bytes] = field(default_factory=list)
    new: list[bytes] = field(default_factory=list)
    known_lines: list[tuple[int, int]] = field(default_factory=list)
    headings: list[str] = field(default_factory=list)


def splice(stable: TextFile, placed: Sequence[tuple[Hunk, HunkMatch]]) -> Spliced:
    """Each hunk replaces the lines that it matched. One with no sure match is put before them."""
    result, done = Spliced(), 0
    form = SavedForm.of(stable)
    for hunk, site in sorted(placed, key=lambda each: each[1].span.start):
        start = max(done, site.span.start)
        ours = cut(stable.lines, site.span) if site.is_sure else []
        hunk = in_form(_trimmed(hunk, site) if site.is_sure else hunk, form, ours)
        pads = padding(hunk.old, ours, stable.lines) if ours and site.likeness < 1 else ([], [])
        opening, closing = ([line + form.newline for line in pad] for pad in pads)
        before = [*stable.lines[done:start], *opening]
        known = len(result.old) + len(before)
        result.known_lines.append((known, known + len(hunk.old)))
        result.headings.append(hunk.heading)
        result.old += [*before, *hunk.old, *closing]
        result.new += [*before, *hunk.new, *closing]
        done = start + len(ours)
    for side in (result.old, result.new):
        side += stable.lines[done:]
        side[:-1] = [line if line.endswith(b"\n") else line + form.newline for line in side[:-1]]
    return result


def in_form(hunk: Hunk, form: SavedForm, ours: Sequence[bytes] = ()) -> Hunk:
    """`hunk` with the stable file's line endings and encoding, unless changing them is its aim."""
    lines = [line[:1] + line[1:].removeprefix(b"\xef\xbb\xbf") for line in hunk.lines]
    shown = TextFile(b"", [line for line in lines if not line.startswith(b"+")] or lines)
    if ours and [line[1:] for line in shown.lines] == list(ours):
        return replace(hunk, lines=tuple(lines))
    source = replace(SavedForm.of(shown), encoding=TextFile(b"", lines).encoding)
    converted = [
        form.lines(TextFile(b"", [line]), source)[0] if line.endswith(b"\n") else line
        for line in lines
    ]
    return replace(hunk, lines=tuple(converted))


def _trimmed(hunk: Hunk, site: HunkMatch) -> Hunk:
    """`hunk` less the outer context that was not found, where other context stands before it."""
    changed = [n for n, line in enumerate(hunk.lines) if not line.startswith(b" ")] or [0]
    start, end = site.covers.start, len(hunk.lines) - (len(hunk.old) - site.covers.stop)
    start = start if start < changed[0] else 0
    end = end if end > changed[-1] + 1 else len(hunk.lines)
    return replace(hunk, lines=hunk.lines[start:end])


def hunks_between(old: Sequence[bytes], new: Sequence[bytes]) -> list[Hunk]:
    """The hunks that Git would write."""
    groups: list[list[Edit]] = []
    for gap in inner_differences(old, new):
        if groups and gap.removed.start - groups[-1][-1].removed.stop <= 2 * _CONTEXT:
            groups[-1].append(gap)
        else:
            groups.append([gap])
    hunks, heading, searched = [], b"", 0
    for group in groups:
        start = done = max(0, group[0].removed.start - _CONTEXT)
        heading = next((x for x in reversed(old[searched:start]) if x[:1].isalpha()), heading)
        lines, searched = [], start
        for removed, added in group:
            lines += [b" " + line for line in old[done : removed.start]]
            lines += [b"-" + line for line in cut(old, removed)]
            lines += [b"+" + line for line in cut(new, added)]
            done = removed.stop
        lines += [b" " + line for line in old[done : done + _CONTEXT]]
        hunks.append(Hunk(start, decode_text(heading).strip(), tuple(lines)))
    return hunks
