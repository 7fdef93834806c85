"""Merging one file: its presence, its mode and its content.

For example:

    upstream edits it, and the stable tree has no such file    a conflict
    upstream only makes it executable                          the stable content, with the new mode
    both sides edit it                                         a merge of lines, and then the rules
"""

from collections.abc import Callable, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from backporter_executor.base.textfile import TextFile, is_binary
from backporter_executor.git.objects import Entry
from backporter_executor.git.store import Store
from backporter_executor.resolve.files.tasks import FileTask, UnplacedHunk
from backporter_executor.resolve.hunks.splice import in_form
from backporter_executor.resolve.lines.earlier_regions import folded, unfolded
from backporter_executor.resolve.lines.markers import Sides, safe_marker_size
from backporter_executor.resolve.lines.merge import Piece, Versions, merge, regions_of, spelled_out
from backporter_executor.resolve.lines.saved_form import SavedForm, three_way
from backporter_executor.resolve.model import Adaptation, Conflict, ConflictKind, Suggestion
from backporter_executor.syntax.path_kinds import kind_of


class PartialMerge(Struct, frozen=True, dict=True):
    """A merge of lines, as far as it has come."""

    pieces: Sequence[Piece]
    strays: Sequence[UnplacedHunk] = ()
    adaptations: Sequence[Adaptation] = ()
    suggestions: Sequence[Suggestion] = ()

    @cached_property
    def has_conflicts(self) -> bool:
        return bool(self.strays or regions_of(self.pieces))


Settler = Callable[[Versions, PartialMerge], PartialMerge]


class Merged(Struct, frozen=True):
    entry: Entry | None
    conflict: Conflict | None = None
    adaptations: Sequence[Adaptation] = ()


def merge_file(
    store: Store, task: FileTask, settler: Settler | None, marker_size: int = 0
) -> Merged:
    """`marker_size` is given for a file that has markers already."""
    old, new, stable = task.old, task.new, task.stable
    if not stable and task.change.old and task.change.new:
        return unmerged(task, "missing_here")
    if not task.is_mergeable:
        return unmerged(task, "unmergeable")
    if not stable or (stable in (old, new) and not task.strays):
        return Merged(new)
    if not new:
        is_same = old and _is_same_text(store, old, stable)
        return Merged(None) if is_same else unmerged(task, "deleted_by_fix")
    if not all(side.is_file for side in (old, new, stable) if side):
        return Merged(stable) if old == new else unmerged(task, "unmergeable")
    mode = three_way(old.mode, new.mode, stable.mode) if old else new.mode
    if not task.strays and old and old.oid in (stable.oid, new.oid):
        return Merged(Entry(mode, three_way(old.oid, new.oid, stable.oid)))
    if new.oid == stable.oid and not task.strays:
        return Merged(Entry(mode, new.oid))
    return _merge_content(store, task, mode, settler, marker_size)


def unmerged(task: FileTask, kind: ConflictKind) -> Merged:
    """The stable file as it is, with a conflict."""
    return Merged(task.stable, conflict_of(task, kind))


def conflict_of(task: FileTask, kind: ConflictKind) -> Conflict:
    change = task.change
    theirs = change.new if task.new else None  # a patch may not hold the content
    return Conflict(change.new_path, change.upstream_path, kind, task.stable, theirs)


def _is_same_text(store: Store, one: Entry, other: Entry) -> bool:
    """Whether two files differ at most in how they are saved."""
    if not (one.is_file and other.is_file):
        return False
    files = [TextFile.parse(store.read(entry.oid)) for entry in (one, other)]
    return not is_binary(files[0].data) and files[0].text.rstrip() == files[1].text.rstrip()


def _merge_content(
    store: Store, task: FileTask, mode: str, settler: Settler | None, marker_size: int
) -> Merged:
    contents = [store.read(side.oid) if side else b"" for side in (task.old, task.new, task.stable)]
    if any(map(is_binary, contents)):
        return unmerged(task, "unmergeable")
    versions, form = _in_stable_form(*map(TextFile.parse, contents))
    stable, earlier = folded(versions.stable, marker_size) if marker_size else (versions.stable, {})
    text = PartialMerge(merge(store, replace(versions, stable=stable)), task.strays)
    # Code that merges cleanly may still need other imports. With regions, it cannot be parsed.
    has_work = text.has_conflicts or kind_of(task.change.path) == "code"
    if settler and task.old and has_work and not earlier:
        text = settler(versions, text)
    pieces = _with_strays(text.pieces, text.strays, form)
    pieces = list(unfolded(pieces, earlier)) if earlier else pieces
    size = marker_size or marker_size_for(pieces)
    entry = Entry(mode, store.write_blob(form.write(pieces, size)))
    conflict = conflict_of(task, "content" if task.old else "both_added")
    conflict = replace(conflict, marker_size=size, suggestions=tuple(text.suggestions))
    return Merged(entry, conflict if text.has_conflicts else None, text.adaptations)


def marker_size_for(pieces: Sequence[Piece]) -> int:
    sides = [side for each in regions_of(pieces) for side in (each.ours, each.base, each.theirs)]
    plain = spelled_out(pieces, lambda _sides: ())
    return safe_marker_size(b"".join(lines) for lines in (plain, *sides)) if sides else 7


def _in_stable_form(old: TextFile, new: TextFile, stable: TextFile) -> tuple[Versions, SavedForm]:
    """The lines to merge, and the form in which to write the result."""
    ours, after = SavedForm.of(stable), SavedForm.of(new)
    before = SavedForm.of(old) if old.lines else replace(after, bom=b"", ends_bare=False)
    # ASCII is no evidence of an encoding.
    if old.data.isascii():
        before = replace(before, encoding=after.encoding)
    if stable.data.isascii():
        ours = replace(ours, encoding=before.encoding)
    versions = Versions(ours.lines(old, before), ours.lines(new, before), ours.lines(stable, ours))
    return versions, ours.merged(before, after)


def _with_strays(
    pieces: Sequence[Piece], strays: Sequence[UnplacedHunk], form: SavedForm
) -> list[Piece]:
    """A hunk with no sure place is a conflict, shown near the likeliest one."""
    result = list(pieces)
    for stray in sorted(strays, key=lambda stray: stray.line)[::-1]:
        hunk = in_form(stray.hunk, form)
        result.insert(stray.line, Sides([], hunk.old, hunk.new))
    return result
