"""Merging one file: its presence, its mode and its content."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from backporter_executor.fixes.diff import Hunk
from backporter_executor.git.objects import Entry
from backporter_executor.git.store import Store
from backporter_executor.resolve.locate import Site
from backporter_executor.resolve.markers import Sides, safe_marker_size
from backporter_executor.resolve.merge import Piece, Versions, merge
from backporter_executor.resolve.model import Adaptation, Conflict, ConflictKind
from backporter_executor.resolve.saved_form import SavedForm, three_way
from backporter_executor.resolve.splice import in_form
from backporter_executor.resolve.tasks import Task
from backporter_executor.textfile import TextFile, is_binary


@dataclass(frozen=True)
class Merged:
    entry: Entry | None
    conflict: Conflict | None = None
    adaptations: tuple[Adaptation, ...] = ()


def unmerged(task: Task, kind: ConflictKind) -> Merged:
    """The stable file as it is, with a conflict."""
    change = task.change
    theirs = change.new if task.new else None
    conflict = Conflict(
        change.new_path, change.upstream_path, kind, change.old, task.stable, theirs
    )
    return Merged(task.stable, conflict)


def merge_file(store: Store, task: Task, *, rules: bool, marker_size: int = 0) -> Merged:
    old, new, stable = task.old, task.new, task.stable
    if not stable and task.change.old and task.change.new:
        return unmerged(task, "missing_here")
    if not task.is_mergeable:
        return unmerged(task, "unmergeable")
    if not stable or (stable in (old, new) and not task.strays):
        return Merged(new)
    if not new:
        is_same = old and stable.is_file and _lines(store, old) == _lines(store, stable)
        return Merged(None) if is_same else unmerged(task, "deleted_by_fix")
    if not (stable.is_file and new.is_file and (not old or old.is_file)):
        return Merged(stable) if old == new else unmerged(task, "unmergeable")
    mode = three_way(old.mode, new.mode, stable.mode) if old else new.mode
    if not task.strays and old and old.oid in (stable.oid, new.oid):
        return Merged(Entry(mode, three_way(old.oid, new.oid, stable.oid)))
    contents = [store.read(side.oid) if side else b"" for side in (old, new, stable)]
    if any(map(is_binary, contents)):
        return (
            Merged(Entry(mode, new.oid)) if new.oid == stable.oid else unmerged(task, "unmergeable")
        )
    return _merge_text(store, task, contents, mode, rules, marker_size)


def _lines(store: Store, entry: Entry) -> Sequence[bytes] | None:
    if not entry.is_file:
        return None
    data = store.read(entry.oid)
    return [data] if is_binary(data) else TextFile.parse(data).data.splitlines()


def _merge_text(
    store: Store, task: Task, contents: list[bytes], mode: str, rules: bool, marker_size: int
) -> Merged:
    old, new, stable = map(TextFile.parse, contents)
    ours, after = SavedForm.of(stable), SavedForm.of(new)
    before = SavedForm.of(old) if old.lines else replace(after, bom=b"", ends_bare=False)
    if old.data.isascii():
        before = replace(before, encoding=after.encoding)
    if stable.data.isascii():
        ours = replace(ours, encoding=before.encoding)
    versions = Versions(ours.lines(old, before), ours.lines(new, before), ours.lines(stable, ours))
    pieces = merge(store, versions)
    pieces = _with_strays(pieces, task.strays, ours)
    size = marker_size or safe_marker_size(b"".join(side) for side in vars(versions).values())
    entry = Entry(mode, store.write_blob(ours.merged(before, after).write(pieces, size)))
    if not any(isinstance(piece, Sides) for piece in pieces):
        return Merged(entry)
    conflict = unmerged(task, "content" if task.old else "both_added").conflict
    assert conflict
    return Merged(entry, replace(conflict, marker_size=size))


def _with_strays(
    pieces: list[Piece], strays: Sequence[tuple[Hunk, Site]], form: SavedForm
) -> list[Piece]:
    """A hunk with no sure place is a conflict, shown near the likeliest one."""
    for hunk, site in sorted(strays, key=lambda stray: -stray[1].span.start):
        hunk = in_form(hunk, form)
        pieces.insert(site.span.start, Sides([], hunk.old, hunk.new))
    return pieces
