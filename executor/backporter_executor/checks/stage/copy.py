"""The stage as a copy that is kept between jobs, and brought up to date by difference."""

import contextlib
import fcntl
import itertools
import os
import shutil
import stat
from collections.abc import Callable
from pathlib import Path

from backporter_executor.checks.stage.base import Stage
from backporter_executor.checks.stage.checkout import Checkout, Exclusions, entries_of
from backporter_executor.checks.stage.folder import Folder, is_folder
from backporter_executor.checks.stage.trees import Trees, parents_of
from backporter_executor.sandbox.command import Mount


class Slot:
    """One of a repository's kept copies, held by one job.

    A lock keeps other live jobs out. A link to the job's token keeps the build output for a job
    whose executor has crashed, for as long as that job's folder exists.
    """

    def __init__(self, pool: Path, token: Path) -> None:
        candidates = (pool / str(number) for number in itertools.count())
        own = [path for path in sorted(pool.glob("*")) if _holder(path) == token]
        for self.path in itertools.chain(own, candidates):
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock = (self.path / "lock").open("w")
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if _holder(self.path) in (None, token):
                    break
            self._lock.close()
        (self.path / "holder").unlink(missing_ok=True)
        (self.path / "holder").symlink_to(token)

    def release(self) -> None:
        with self._lock:
            (self.path / "holder").unlink(missing_ok=True)


def _holder(slot: Path) -> Path | None:
    with contextlib.suppress(FileNotFoundError):
        token = (slot / "holder").readlink()
        return token if token.exists() else None
    return None


class CopyStage(Stage):
    def __init__(
        self,
        slot: Slot,
        trees: Trees,
        base_tree: str,
        job: str,
        checkout: tuple[Checkout, Exclusions] | None,
        *,
        in_place: bool,
    ) -> None:
        """`in_place` mounts it at the checkout's path, where the checkout's build output holds."""
        self._slot, self._source, self._in_place = slot, checkout, in_place
        root = slot.path / "tree"
        self.mount = Mount(root, True, checkout[0].root if checkout and in_place else None)
        super().__init__(Folder(root, trees), base_tree, job)
        self._is_furnished = self.is_resumed

    def _first_tree(self) -> str:
        return self.folder.trees.store.empty_tree

    def bring_to(self, tree: str, add_git: Callable[[], None]) -> None:
        self._move(tree)
        add_git()
        if self._source and not self._is_furnished:
            self._furnish(*self._source)
            self._is_furnished = True

    def close(self) -> None:
        self._slot.release()

    def _furnish(self, checkout: Checkout, exclusions: Exclusions) -> None:
        """Bring in what the checkout has and the tree does not."""
        survey = checkout.survey(self.tree, list_ignored=True) if self._in_place else None
        submodules = [path for path in checkout.submodules() if self._store.entry(self.tree, path)]
        for path in (*submodules, *(survey.ignored if survey else ())):
            parents = parents_of(path)
            is_blocked = any(self._trees.has_file(self.tree, parent) for parent in parents)
            if not is_blocked and not any(map(exclusions.match, parents)):
                self._copy(checkout.root, path, exclusions)
        if survey and survey.ignored:
            self._date_like(checkout.root, survey.differing)

    def _copy(self, root: Path, path: str, exclusions: Exclusions) -> None:
        source, target = root / path, self.folder.root / path
        if exclusions.match(path) or source.name == ".git" or self._trees.has_file(self.tree, path):
            return
        # A file that is closed to us, or goes while we copy, is left out.
        with contextlib.suppress(FileNotFoundError, PermissionError):
            mode = source.lstat().st_mode
            if stat.S_ISDIR(mode):
                self.folder.make_folder(path)
                for entry in entries_of(source):
                    self._copy(root, f"{path}/{entry.name}", exclusions)
            elif (stat.S_ISREG(mode) or stat.S_ISLNK(mode)) and not is_folder(target):
                self.folder.make_folder(os.path.dirname(path))
                target.unlink(missing_ok=True)
                shutil.copy2(source, target, follow_symlinks=False)

    def _date_like(self, root: Path, differing: set[str]) -> None:
        """Give sources the checkout's times, so that its objects count only where they hold."""
        for folder in self._bytecode_folders(differing):
            if not self._store.entry(self.tree, folder):
                self.folder.remove(folder)
        now = self.folder.next_tick()

        def time_of(path: str) -> int:
            with contextlib.suppress(OSError):
                return now if path in differing else os.lstat(f"{root}/{path}").st_mtime_ns
            return now

        files = [path for path in self.folder.stamps if self._trees.has_file(self.tree, path)]
        self.folder.set_times((path, time_of(path)) for path in files)
