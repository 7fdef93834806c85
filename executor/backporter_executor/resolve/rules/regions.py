"""Settling a file's regions: rules place what edits they can, and Git merges the rest again.

For example:

    1. Git leaves two regions in x.c.
    2. The rules place the first edit, and write it into the stable file and upstream's old one.
    3. That edit is now no difference between the versions, so a new merge leaves only the second.

If a region is left even so, only the edits that `unfinished` allows are made.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from backporter_executor.base.sequences import Edit, cut, differences
from backporter_executor.base.textfile import view
from backporter_executor.git.store import Store
from backporter_executor.resolve.code.splicing import Rewrite, lines_after, reads_back, spliced
from backporter_executor.resolve.code.units import UnitFile
from backporter_executor.resolve.lines.file_merge import PartialMerge
from backporter_executor.resolve.lines.markers import Sides
from backporter_executor.resolve.lines.merge import Piece, Versions, merge, regions_of, side_of
from backporter_executor.resolve.lines.narrowing import OpenEdit, narrowed
from backporter_executor.resolve.model import Adaptation, Suggestion
from backporter_executor.resolve.rules import comments, neighbours, unfinished
from backporter_executor.resolve.rules.place_edits import Attempt, PlacedEdit, Reason, place_edits
from backporter_executor.syntax.fallback import readable
from backporter_executor.syntax.source import Source, excerpts, parse

_LINES_NAMED = 5  # in a note; the rest are counted


def unit_files(path: str, *versions: Sequence[bytes]) -> list[UnitFile]:
    """Two versions that are compared with each other, and one more."""
    first, second, third = (parse(path, b"".join(lines)) for lines in versions)
    pair, other = readable([(first, second), (third, third)])
    return list(map(UnitFile, excerpts([*pair, other[0]])))


def as_made_upstream(old: UnitFile, new: UnitFile, edit: Edit) -> Rewrite:
    return Rewrite(old.text_span(edit.removed), new.text_of(edit.added))


class _Files(NamedTuple):
    versions: Versions
    old: UnitFile
    new: UnitFile
    stable: UnitFile

    @property
    def upstream(self) -> tuple[Source, Source]:
        return self.old.source, self.new.source

    def theirs(self, made: Sequence[PlacedEdit]) -> list[Rewrite]:
        return [as_made_upstream(self.old, self.new, each.edit) for each in made]

    def ours(self, made: Sequence[PlacedEdit]) -> list[Rewrite]:
        return [Rewrite(self.stable.text_span(each.target), each.text) for each in made]

    def after(self, made: Sequence[PlacedEdit]) -> Versions:
        """The versions in which these edits are no longer a difference."""
        old, stable = spliced(self.old, self.theirs(made)), spliced(self.stable, self.ours(made))
        return Versions(old, self.versions.new, stable)

    def stay_sound(self, made: Sequence[PlacedEdit]) -> bool:
        """Whether the stable file reads as was meant after these edits, and parses as well."""
        source, lines = self.stable.source, spliced(self.stable, self.ours(made))
        before, after = excerpts([source, parse(source.path, b"".join(lines))])
        is_broken = after.reading.errors and not before.reading.errors
        return not is_broken and reads_back(self.stable, self.ours(made), lines)

    def in_lines(self, attempts: Sequence[Attempt], made: Sequence[PlacedEdit]) -> list[OpenEdit]:
        """Where `attempts` are in the versions after `made`."""
        theirs, ours = self.theirs(made), self.ours(made)
        return [
            OpenEdit(
                lines_after(self.old, theirs, edit.removed),
                self.new.lines_of(edit.added),
                None if near is None else lines_after(self.stable, ours, near),
            )
            for edit, _, near in attempts
        ]


def settle_regions(
    store: Store, path: str, versions: Versions, pieces: Sequence[Piece]
) -> PartialMerge:
    if not regions_of(pieces):
        return PartialMerge(pieces)
    files = _Files(versions, *unit_files(path, versions.old, versions.new, versions.stable))
    attempts = place_edits(files.old, files.new, files.stable)
    placed = _apart(files.old, [each.placed for each in attempts if each.placed])
    sure = [each for each in placed if each.is_sure]
    rest = files.after(sure)
    if sure and not reads_back(files.stable, files.ours(sure), rest.stable):
        return PartialMerge(pieces)
    merged = merge(store, rest) if sure else pieces
    whole = rest.stable if len(sure) == len(attempts) else None
    left = comments.leave_out(files.upstream, merged, whole)
    if regions_of(left):
        return _unfinished(store, path, files, attempts, placed) or PartialMerge(pieces)
    notes = list(_notes(path, files.stable, sure))
    if left != merged:
        notes.append(Adaptation(comments.RULE, path, comments.MESSAGE))
    return PartialMerge(left, (), notes or [Adaptation(neighbours.RULE, path, neighbours.MESSAGE)])


def _unfinished(
    store: Store,
    path: str,
    files: _Files,
    attempts: Sequence[Attempt],
    placed: Sequence[PlacedEdit],
) -> PartialMerge | None:
    """The least regions, with what the rules would make of each as a suggestion."""
    edits, sure = [each.edit for each in attempts], [each for each in placed if each.is_sure]
    made = unfinished.independent(files.old, files.new, edits, sure)
    if made and not files.stay_sound(made):
        made = []
    done = {each.edit for each in made}
    open_edits = files.in_lines([each for each in attempts if each.edit not in done], made)
    least = narrowed(files.after(made), open_edits)
    if not regions_of(left := comments.leave_out(files.upstream, least, None)):
        return None
    notes = list(_notes(path, files.stable, made))
    if left != least:
        notes.append(Adaptation(comments.RULE, path, comments.MESSAGE))
    if not (held := [each for each in placed if each.edit not in done]):
        return PartialMerge(left, (), notes)
    rule = next((each.reasons[0][0] for each in held if each.reasons), neighbours.RULE)
    bolder = merge(store, files.after(placed))
    return PartialMerge(left, (), notes, list(_suggestions(rule, left, bolder)))


def _apart(old: UnitFile, placed: Sequence[PlacedEdit]) -> list[PlacedEdit]:
    """The edits that do not overlap another. Two that only touch would both rewrite one gap."""

    def clash(a: PlacedEdit, b: PlacedEdit) -> bool:
        if a.target.stop != b.target.start:
            return a.target.stop > b.target.start
        # Upstream has braces between them that the stable file does without.
        between = cut(old.units, range(a.edit.removed.stop, b.edit.removed.start))
        are_changes = all(each.target and each.edit.added for each in (a, b))
        are_braces = bool(between) and all(unit.is_brace for unit in between)
        return not (old.language.has_optional_braces and are_changes and are_braces)

    ordered = sorted(placed, key=lambda each: (each.target.start, each.target.stop))
    meeting = [(a, b) for a, b in pairwise(ordered) if clash(a, b)]
    crowded = {each.edit for pair in meeting for each in pair}
    return [each for each in ordered if each.edit not in crowded]


def _notes(path: str, stable: UnitFile, placed: Sequence[PlacedEdit]) -> Iterator[Adaptation]:
    lines: dict[Reason, list[str]] = defaultdict(list)
    for each in placed:
        for reason in each.reasons:
            lines[reason].append(str(stable.line(each.target.start)))
    for (rule, message), numbers in lines.items():
        more = f" and {len(numbers) - _LINES_NAMED} more" * (len(numbers) > _LINES_NAMED)
        where = f"line{'s' * (len(numbers) > 1)} {', '.join(numbers[:_LINES_NAMED])}{more}"
        yield Adaptation(rule, path, f"{where}: {message}")


def _suggestions(rule: str, left: Sequence[Piece], bolder: Sequence[Piece]) -> Iterator[Suggestion]:
    """What each region of `left` becomes in the merge that took the unsure edits as well."""
    (lines, spans), result = side_of(left, "ours"), side_of(bolder, "ours")[0]
    unsettled = {x for sides in regions_of(bolder) for x in set(sides.theirs) ^ set(sides.base)}
    edits = differences(lines, result)
    for index, span in spans.items():
        sides = left[index]
        assert isinstance(sides, Sides)
        inside = [e for e in edits if span.start <= e.removed.start and e.removed.stop <= span.stop]
        if inside and not unsettled & (set(sides.theirs) ^ set(sides.base)):
            start = inside[0].added.start - (inside[0].removed.start - span.start)
            stop = inside[-1].added.stop + (span.stop - inside[-1].removed.stop)
            yield Suggestion(rule, view(sides.theirs), view(cut(result, range(start, stop))))
