"""Carrying one fix onto a tree, file by file."""

from backporter_api.errors import Code, ExecutorError
from backporter_executor.fixes.model import Change, Fix, Layout
from backporter_executor.git.objects import Entry
from backporter_executor.git.store import Store
from backporter_executor.resolve.file_merge import Merged, merge_file, unmerged
from backporter_executor.resolve.model import Adaptation, Carried, Conflict
from backporter_executor.resolve.placing import Placer
from backporter_executor.resolve.tasks import Task, task_for
from backporter_executor.resolve.upstream import FileEdit, file_edits, parent_tree


def carry(store: Store, fix: Fix, tree: str, layout: Layout, *, rules: bool) -> Carried:
    """`tree` with the fix merged in. With `rules`, they settle what conflicts they are sure of."""
    edits = file_edits(store, fix)
    placer = Placer(store, tree, parent_tree(store, fix), layout, edits)
    carrier = _Carrier(store, tree, placer, layout.is_release_archive, rules)
    # Deletions go first, as a file may give way to a folder of its name.
    for edit in sorted(edits, key=lambda edit: not edit.is_deleted):
        carrier.take(edit)
    return carrier.result()


class _Carrier:
    def __init__(
        self, store: Store, tree: str, placer: Placer, is_archive: bool, rules: bool
    ) -> None:
        self._store, self._placer, self._is_archive, self._rules = store, placer, is_archive, rules
        self._base = self._tree = tree
        self._changes: list[Change] = []
        self._conflicts: dict[str, Conflict] = {}
        self._adaptations: list[Adaptation] = []
        self._used_rules = False

    def result(self) -> Carried:
        conflicts, adaptations = tuple(self._conflicts.values()), tuple(self._adaptations)
        return Carried(self._tree, tuple(self._changes), conflicts, adaptations, self._used_rules)

    def take(self, edit: FileEdit) -> None:
        path, new_path = self._placer.place(edit)
        is_outside = self._placer.is_outside(edit.old_path)
        is_copy = bool(edit.diff and edit.diff.is_copy)
        stable = None if is_outside else self._entry(self._base if is_copy else self._tree, path)
        task = task_for(self._store, edit, new_path if is_copy else path, new_path, stable)
        self._changes.append(task.change)
        is_absent = self._placer.lacks_folder(edit.new_path) if edit.is_added else not stable
        if self._is_archive and (is_outside or is_absent):
            self._note("not-shipped", path, "left out: the release does not ship this file")
            return
        if path != self._placer.mapped(edit.old_path):
            self._note("moved-file", path, f"took the change to upstream's {edit.old_path}")
        self._record(task, self._merge(task))

    def _entry(self, tree: str, path: str) -> Entry | None:
        entry = self._store.entry(tree, path)
        return None if entry and entry.is_tree else entry

    def _merge(self, task: Task) -> Merged:
        earlier = self._conflicts.get(task.change.path)
        size = earlier.marker_size if earlier else 0
        return merge_file(self._store, task, rules=self._rules, marker_size=size)

    def _record(self, task: Task, merged: Merged) -> None:
        path, new_path = task.change.path, task.change.new_path
        occupant = self._entry(self._tree, new_path) if new_path != path else None
        try:
            if occupant and occupant != merged.entry:
                raise ExecutorError(Code.WRONG_STATE, f"{new_path} is taken")
            self._tree = self._store.edit(self._tree, {path: None, new_path: merged.entry})
        except ExecutorError as error:
            if error.code is not Code.WRONG_STATE:
                raise
            merged = unmerged(task, "unmergeable")
        self._adaptations += merged.adaptations
        self._used_rules |= bool(merged.adaptations)
        if merged.conflict:
            self._conflicts.setdefault(merged.conflict.path, merged.conflict)

    def _note(self, rule: str, path: str, message: str) -> None:
        self._adaptations.append(Adaptation(rule, path, message))
