"""A job's trees as files."""

import os
import threading
from collections.abc import Collection, Iterator
from pathlib import Path

from backporter_executor.git.objects import GITLINK
from backporter_executor.git.process import Git
from backporter_executor.git.repository import Repository
from backporter_executor.git.store import Store
from backporter_executor.sandbox.scratch import remove_tree

_LINE_END_SETTINGS = {"core.autocrlf", "core.eol"}
_MAX_INDEX_EDITS = 100


class Trees:
    def __init__(self, store: Store, repository: Repository, index: Path) -> None:
        self.store = store
        self._repository, self._index = repository, index
        self._indexed: str | None = None
        self._lock, self._is_in_use = threading.Lock(), False

    def index(self, tree: str) -> Path:
        """A Git index that lists `tree`. Git refuses here any path that leaves the tree."""
        with self._lock:
            self._is_in_use = True
            self._write_index(tree)
        return self._index

    def index_ahead(self, tree: str) -> None:
        """For another thread. Once the index has a reader, it is too late to change it."""
        with self._lock:
            if not self._is_in_use:
                self._write_index(tree)

    def _write_index(self, tree: str) -> None:
        if self._indexed != tree:
            command, self._indexed = self._indexing(tree), None
            self._index.with_suffix(".lock").unlink(missing_ok=True)  # left by a crash
            self.store.git.run(*command, env={"GIT_INDEX_FILE": str(self._index)})
            self._indexed = tree

    def _indexing(self, tree: str) -> list[str]:
        """Where a few files have new content and no more, the rest of the index can stay."""
        changes = self.store.diff(self._indexed, tree) if self._indexed else {}
        edits = [
            f"{new.mode},{new.oid},{path}"
            for path, (old, new) in changes.items()
            if old and new and old.mode == new.mode
        ]
        if not 0 < len(edits) == len(changes) <= _MAX_INDEX_EDITS:
            return ["read-tree", tree]
        return ["update-index", *(word for edit in edits for word in ("--cacheinfo", edit))]

    def export(self, tree: str, paths: Collection[str], folder: Path) -> Path:
        """Fill `folder`, which no build can touch, with `paths` as a checkout would have them."""
        remove_tree(folder)
        folder.mkdir()
        settings = {k: v for k, v in self._repository.config.items() if k in _LINE_END_SETTINGS}
        Git(self.store.path, folder, settings).run(
            *("checkout-index", "-z", "--stdin"),
            stdin=os.fsencode("".join(f"{path}\0" for path in paths)),
            env={"GIT_INDEX_FILE": str(self.index(tree))},
        )
        return folder

    @property
    def is_sparse(self) -> bool:
        """Whether the user's checkout shows only a part of its tree."""
        return self._repository.config.get("core.sparsecheckout") == "true"

    def is_left_out(self, tree: str, path: str) -> bool:
        """Whether a sparse, partial clone does without `path`. Any other lack is NOT_FOUND."""
        entry, checkout = self.store.entry(tree, path), self._repository.work_tree
        assert entry
        if checkout and self.is_sparse and not os.path.lexists(checkout / path):
            return not self.store.has(entry.oid)
        self.store.size(entry.oid)
        return False

    def has_file(self, tree: str, path: str) -> bool:
        """Whether `path` is a file or a link: neither a folder nor a submodule."""
        entry = self.store.entry(tree, path)
        return entry is not None and not entry.is_tree and entry.mode != GITLINK

    def paths_under(self, tree: str, path: str) -> Iterator[str]:
        """The files, links and submodules at or below `path`."""
        entry = self.store.entry(tree, path)
        if entry and entry.is_tree:
            for name in self.store.entries(entry.oid):
                yield from self.paths_under(tree, os.path.join(path, name))
        elif entry:
            yield path

    def first_absent(self, tree: str, path: str) -> str | None:
        """The outermost of `path` and its folders that `tree` lacks."""
        steps = (*parents_of(path), path)
        return next((step for step in steps if not self.store.entry(tree, step)), None)


def parents_of(path: str) -> list[str]:
    """The folders above `path`, outermost first."""
    names = path.split("/")
    return ["/".join(names[:count]) for count in range(1, len(names))]
