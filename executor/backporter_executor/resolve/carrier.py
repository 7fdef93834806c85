"""One attempt at carrying a fix onto a tree, file by file.

For example:

    lib/parse.c    Git merges it                    taken
    lib/io.c       conflicts, and a rule places it  taken, with an adaptation
    NEWS           conflicts                        left out, with an adaptation
    lib/new_api.c  is not in this tree              a conflict, for a model or a person
"""

from functools import partial

from msgspec.structs import replace

from backporter_api.errors import Code, ExecutorError
from backporter_executor.base.textfile import split_lines
from backporter_executor.fixes.model import Fix, Layout
from backporter_executor.git.objects import Entry
from backporter_executor.git.store import Store
from backporter_executor.resolve.files.paths import PathMapper
from backporter_executor.resolve.files.tasks import FileTask, task_for
from backporter_executor.resolve.files.upstream import FileEdit, file_edits, parent_tree
from backporter_executor.resolve.lines.file_merge import Merged, PartialMerge, merge_file, unmerged
from backporter_executor.resolve.lines.merge import Versions, merge
from backporter_executor.resolve.model import Adaptation, Carried, Conflict
from backporter_executor.resolve.past.lineage import Past
from backporter_executor.resolve.past.retry import Retry
from backporter_executor.resolve.rules import (
    companions,
    file_lists,
    moved_code,
    new_tests,
    unknown_names,
)
from backporter_executor.resolve.rules.settle import reworded, settle
from backporter_executor.semantics.purposes import outside_product
from backporter_executor.syntax.path_kinds import is_test_by_name_alone
from backporter_executor.syntax.registry import language_of


class Carrier:
    def __init__(
        self,
        store: Store,
        fix: Fix,
        tree: str,
        layout: Layout,
        rules: bool,
        dispensable: frozenset[companions.Kind],
        past: Past | None,
        may_reword: bool,
    ) -> None:
        self._store, self._layout, self._has_rules = store, layout, rules
        self._base = self._tree = tree
        self._upstream_tree = parent_tree(store, fix)
        self._edits = file_edits(store, fix)
        self._mapper = PathMapper(store, tree, self._upstream_tree, layout, self._edits)
        self._dispensable, self._past = dispensable, past
        self._may_reword, self.has_reworded = may_reword, False
        self._tasks: list[FileTask] = []
        self._moved: list[FileTask] = []
        self._conflicts: dict[str, Conflict] = {}
        self._placing_notes: list[Adaptation] = []
        self._rule_notes: list[Adaptation] = []

    def carry(self) -> Carried:
        # Deletions go first, as a file may give way to a folder of its name.
        for edit in sorted(self._edits, key=lambda edit: not edit.is_deleted):
            self._take(edit)
        for task in self._moved:
            task = replace(task, stable=self._store.file_entry(self._tree, task.change.path))
            self._record(task, self._or_left_out(task, self._merge(task)))
        if self._has_rules and self._base != self._upstream_tree:
            self._check_names(is_clean=self._may_reword and not self._rule_notes)
        return Carried(
            self._tree,
            tuple(task.change for task in self._tasks),
            tuple(self._conflicts.values()),
            tuple(dict.fromkeys(self._placing_notes + self._rule_notes)),
            used_rules=bool(self._rule_notes),
        )

    def _take(self, edit: FileEdit) -> None:
        path, new_path = self._mapper.place(edit)
        is_outside = self._mapper.is_outside(edit.old_path)
        is_copy = bool(edit.diff and edit.diff.is_copy)
        stable = (
            None
            if is_outside
            else self._store.file_entry(self._base if is_copy else self._tree, path)
        )
        task = task_for(self._store, edit, new_path if is_copy else path, new_path, stable)
        if path != self._mapper.mapped(edit.old_path):
            message = f"this file is upstream's {edit.old_path}"
            self._placing_notes.append(Adaptation("moved-file", path, message))
        merged = self._merge(task)
        if merged.conflict and self._has_rules and not is_outside:
            if not (elsewhere := self._look_further(edit, task, merged)):
                return
            task, merged = elsewhere
            stable = task.stable
        is_absent = self._mapper.lacks_folder(edit.new_path) if edit.is_added else not stable
        if is_outside or (is_absent and self._layout.is_release_archive):
            self._tasks.append(task)
            message = "left out, as the stable tree does not ship this file"
            self._placing_notes.append(Adaptation("not-shipped", new_path, message))
        else:
            self._record(task, self._adopted(edit, task) or self._or_left_out(task, merged))

    def _adopted(self, edit: FileEdit, task: FileTask) -> Merged | None:
        if not (self._has_rules and self._upstream_tree and edit.is_added) or task.stable:
            return None
        if not language_of(task.change.new_path).has_named_imports:
            return None
        from backporter_executor.resolve.rules import packages

        return packages.adopted(self._store, task, self._upstream_tree, self._base)

    def _look_further(
        self, edit: FileEdit, task: FileTask, merged: Merged
    ) -> tuple[FileTask, Merged] | None:
        """Other files and upstream's history, for a conflict. None if other files take it all."""
        if self._dispensable_kind(task) not in (None, "test"):
            return task, merged
        rest = task if self._dispensable_kind(task) else self._without_moved_code(edit, task)
        if not rest:
            return None
        merged = merged if rest is task else self._merge(rest)
        if not (merged.conflict and self._past and self._upstream_tree):
            return rest, merged
        edited = {each.old_path for each in self._edits}
        trees = self._tree, self._upstream_tree
        retry = Retry(self._past, *trees, edited, self._mapper.mapped, self._merge)(rest, merged)
        found: tuple[FileTask, Merged] | None = retry.task, retry.merged
        if retry.moved and rest is task and not self._dispensable_kind(task):
            found = self._follow_move(edit, retry.task, retry.merged, *retry.moved)
        if found and (path := found[0].change.path) != task.change.path:
            message = f"this file is upstream's {edit.old_path}"
            self._rule_notes.append(Adaptation("moved-file", path, message))
        return found

    def _follow_move(
        self, edit: FileEdit, task: FileTask, merged: Merged, commit: str, source: str
    ) -> tuple[FileTask, Merged] | None:
        """Try the file that `commit` took the code from. Failing that, name it."""
        origin = self._mapper.mapped(source)
        if origin == task.change.path or not self._store.file_entry(self._base, origin):
            return task, merged
        if not (rest := self._without_moved_code(edit, task, origin)):
            return None
        merged = merged if rest is task else self._merge(rest)
        if not merged.conflict:
            return rest, merged
        reason = f"upstream's {commit[:12]} may have moved this code from {origin}; "
        reason += f"if it is there, try --allow {origin}"
        return rest, replace(merged, conflict=replace(merged.conflict, reason=reason))

    def _without_moved_code(
        self, edit: FileEdit, task: FileTask, origin: str = ""
    ) -> FileTask | None:
        """What is left of `task` when other files have taken the hunks that belong to them."""
        trees = self._base, self._upstream_tree
        rest, moved = moved_code.divide(self._store, *trees, edit, task, origin)
        self._moved += moved
        self._rule_notes += [moved_code.note(each) for each in moved]
        return rest

    def _dispensable_kind(self, task: FileTask) -> companions.Kind | None:
        kinds = [companions.kind_at(path) for path in (task.change.path, task.change.upstream_path)]
        return kinds[0] if self._dispensable.issuperset(kinds) else None

    def _merge(self, task: FileTask) -> Merged:
        path = task.change.new_path
        size = self._conflicts[path].marker_size if path in self._conflicts else 0
        if not self._has_rules:
            return merge_file(self._store, task, None, size)
        return merge_file(self._store, task, partial(self._settle, task), size)

    def _settle(self, task: FileTask, versions: Versions, text: PartialMerge) -> PartialMerge:
        path, kind = task.change.new_path, self._dispensable_kind(task)
        if kind in companions.PROSE:
            return companions.settle_prose(kind, path, text)
        if kind == "lock":
            return text  # its entries hang together, so it merges whole or not at all
        if (
            self._may_reword
            and not text.has_conflicts
            and (ours := reworded(self._store, path, versions))
        ):
            self.has_reworded, text = True, ours
        settled = settle(self._store, path, "test" in self._dispensable, versions, text)
        if settled.has_conflicts and not text.strays:
            new_files = [edit.new_path for edit in self._edits if edit.is_added]
            return file_lists.settle(path, new_files, versions) or settled
        has_drifted = settled.adaptations or path != self._mapper.mapped(task.change.upstream_path)
        may_import = language_of(path).has_named_imports and not settled.has_conflicts
        if has_drifted and may_import and self._upstream_tree:
            from backporter_executor.resolve.rules import import_homes

            trees = self._base, self._upstream_tree
            return import_homes.settle(self._store, trees, path, versions, settled)
        return settled

    def _or_left_out(self, task: FileTask, merged: Merged) -> Merged:
        kind = self._dispensable_kind(task) if self._has_rules else None
        if not (kind and merged.conflict) or self._is_only_named_like_a_test(task.change.path):
            return merged
        if kind == "test" and merged.conflict.kind == "content" and not task.strays:
            merged = merge_file(self._store, task, partial(self._settle_new_tests, task))
        return companions.leave_out(kind, task) if merged.conflict else merged

    def _is_only_named_like_a_test(self, path: str) -> bool:
        return is_test_by_name_alone(path) and not outside_product(self._store, self._base, [path])

    def _settle_new_tests(
        self, task: FileTask, versions: Versions, text: PartialMerge
    ) -> PartialMerge:
        def merge_rest(rest: Versions) -> PartialMerge:
            merged = PartialMerge(merge(self._store, rest))
            return self._settle(task, rest, merged) if merged.has_conflicts else merged

        return new_tests.settle(task.change.new_path, versions, merge_rest) or text

    def _record(self, task: FileTask, merged: Merged) -> None:
        path, new_path = task.change.path, task.change.new_path
        self._tasks.append(task)
        occupant = self._store.file_entry(self._tree, new_path)
        is_taken = new_path != path and occupant not in (None, merged.entry)
        is_stuck = bool(merged.conflict and merged.conflict.kind == "unmergeable")
        if is_taken or is_stuck or not self._set({path: None, new_path: merged.entry}):
            merged = unmerged(task, "unmergeable")
        self._rule_notes += merged.adaptations
        if merged.conflict:
            self._conflicts.setdefault(new_path, merged.conflict)

    def _set(self, entries: dict[str, Entry | None]) -> bool:
        """False if a file and a folder would have the same name."""
        try:
            self._tree = self._store.edit(self._tree, entries)
        except ExecutorError as error:
            if error.code is not Code.WRONG_STATE:
                raise
            return False
        return True

    def _check_names(self, *, is_clean: bool) -> None:
        """Take back what would not build. With markers in a file, that cannot be told."""
        if self._conflicts:
            return
        ruled = {note.path for note in self._rule_notes}
        tasks = {
            task.change.new_path: task
            for task in self._tasks
            if (kind := self._dispensable_kind(task)) is None
            or (kind == "test" and task.change.new_path in ruled)
        }
        changes = [task.change for task in self._tasks if task.change.new_path in tasks]
        trees = self._base, self._tree
        found = unknown_names.find(
            self._store, changes, trees, self._upstream_tree, is_clean=is_clean
        )
        for path, lacks in found:
            task = replace(
                tasks[path], stable=self._store.file_entry(self._base, tasks[path].change.path)
            )
            result = self._store.entry(self._tree, path)
            if not (kind := self._dispensable_kind(task)):
                merged = unknown_names.reopen(self._store, task, result, lacks)
            elif fit := self._fit_tests(task, result, [lack.line for lack in lacks]):
                merged = Merged(fit, None, [companions.partial_note(path)])
            else:
                merged = companions.leave_out(kind, task)
                self._rule_notes = [note for note in self._rule_notes if note.path != path]
            self._set({path: merged.entry})
            self._rule_notes += merged.adaptations
            self._conflicts |= {path: merged.conflict} if merged.conflict else {}

    def _fit_tests(self, task: FileTask, result: Entry | None, lines: list[int]) -> Entry | None:
        """The file without the new tests that need what this tree lacks, if that is enough."""
        if not (task.stable and result):
            return None
        stable, merged = (split_lines(self._store.read(each.oid)) for each in (task.stable, result))
        rest = new_tests.without_those_at(task.change.new_path, stable, merged, lines)
        return replace(result, oid=self._store.write_blob(b"".join(rest))) if rest else None
