"""A job's trees as files."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from backporter_executor.checks.stage.index import TreeIndex
from backporter_executor.git.objects import GITLINK
from backporter_executor.git.process import Git
from backporter_executor.git.repository import Repository
from backporter_executor.git.store import Store
from backporter_executor.sandbox.scratch import remove_tree

_LINE_END_SETTINGS = {"core.autocrlf", "core.eol"}


class Trees:
    def __init__(self, store: Store, repository: Repository, index: TreeIndex) -> None:
        self.store, self.index = store, index
        self._repository = repository

    def export(self, tree: str, paths: Collection[str], folder: Path) -> Path:
        """Fill `folder`, which no build can touch, with `paths` as a checkout would have them."""
        remove_tree(folder)
        folder.mkdir()
        settings = {k: v for k, v in self._repository.config.items() if k in _LINE_END_SETTINGS}
        Git(self.store.path, folder, settings).run(
            *("checkout-index", "-z", "--stdin"),
            stdin=os.fsencode("".join(f"{path}\0" for path in paths)),
            env={"GIT_INDEX_FILE": str(self.index.of(tree))},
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
