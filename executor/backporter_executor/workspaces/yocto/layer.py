"""The Git checkout that holds a layer, and one job's commit in it."""

import contextlib
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from backporter_api.errors import Code, ExecutorError
from backporter_executor.git.objects import FILE, Commit, Entry
from backporter_executor.git.repository import Repository
from backporter_executor.git.store import Store
from backporter_executor.workspaces.model import Base, HalfPublishedError
from backporter_executor.workspaces.publishing.commits import publish_commits
from backporter_executor.workspaces.publishing.local_changes import (
    refuse_half_published,
    refuse_obstacles,
    refuse_operation,
)


class LayerCommit(Struct, frozen=True):
    ref: str
    parent: str
    commit: str
    patches: list[str]  # the names of the patch files that it adds
    refusal: tuple[str, str] | None = None  # an error's code and text, once it is being withdrawn


class Layer:
    def __init__(self, folder: Path, job_dir: Path, *, is_under_kas: bool = False) -> None:
        root = next((p for p in (folder, *folder.parents) if (p / ".git").exists()), None)
        if root is None:
            problem = f"the layer {folder} is not in a Git repository, so it cannot take a commit"
            raise ExecutorError(Code.BAD_WORKSPACE, problem)
        self.root, self.repository = root, Repository.open(root)
        self._objects, self._record = job_dir / "layer.git", job_dir / "layer-commit.json"
        self.is_under_kas = is_under_kas

    def refuse_obstacles(self, written: Iterable[Path], read: Iterable[Path]) -> None:
        """With local edits in what is `read`, a commit would be proved on what it does not hold."""
        refuse_operation(self.repository)
        inside = [file for file in map(Path.resolve, read) if file.is_relative_to(self.root)]
        with self._store() as store:
            tree = store.commit(head := self._head()).tree
            tracked = [path for path in map(self._path, inside) if store.entry(tree, path)]
            paths = {*map(self._path, written), *tracked}
            try:
                refuse_obstacles(self.repository, store, head, paths)
            except ExecutorError:
                refuse_half_published(self.repository)
                raise

    @property
    def drafted(self) -> LayerCommit | None:
        """The commit that this job set out to land, perhaps before a crash."""
        if not self._record.is_file():
            return None
        return LayerCommit(**json.loads(self._record.read_bytes()))

    def draft(
        self, files: Mapping[Path, bytes], read: Iterable[Path], message: str, committer: str
    ) -> LayerCommit:
        self.refuse_obstacles(files, read)
        parent = self._head()
        with self._store() as store:
            tree = store.commit(parent).tree
            changes = {
                self._path(file): self._entry(store, tree, self._path(file), data)
                for file, data in files.items()
            }
            commit = Commit(store.edit(tree, changes), (parent,), committer, committer, message)
            oid = store.write_commit(commit)
        patches = [file.name for file in files if file.suffix == ".patch"]
        return self._remember(LayerCommit(self.repository.head_ref(), parent, oid, patches))

    def land(self, draft: LayerCommit) -> None:
        try:
            self._move(draft.ref, draft.parent, draft.commit)
        except ExecutorError as error:
            if not isinstance(error, HalfPublishedError):
                self._record.unlink()
            raise

    def keep_on_a_branch(self, draft: LayerCommit) -> str:
        """The branch that holds the commit.

        kas and repo leave a layer's HEAD detached, and their next checkout would drop a commit that
        no branch holds. So one is made. HEAD stays detached, as those tools expect. Where kas
        follows a branch it resets that too, so under kas no branch but ours will do.
        """
        if draft.ref != "HEAD" and not self.is_under_kas:
            return draft.ref
        ref = f"refs/heads/backport-{draft.commit[:12]}"
        with self._store() as store:
            base = Base(draft.parent, ref, ref_is_new=True)
            publish_commits(self.repository, store, base, [draft.commit])
        return ref

    def withdraw(self, draft: LayerCommit, cause: Exception) -> None:
        code = cause.code if isinstance(cause, ExecutorError) else Code.ENVIRONMENT
        self._remember(replace(draft, refusal=(code, str(cause))))
        try:
            self._move(draft.ref, draft.commit, draft.parent)
        except ExecutorError as error:
            problem = f"{cause}; drop commit {draft.commit[:12]} from the layer, as {error}"
            raise ExecutorError(Code.ENVIRONMENT, problem) from error
        finally:
            self._record.unlink()

    def _move(self, ref: str, old: str, new: str) -> None:
        with self._store() as store:
            publish_commits(self.repository, store, Base(old, ref, ref_is_checked_out=True), [new])

    def _entry(self, store: Store, tree: str, path: str, data: bytes) -> Entry:
        old = store.entry(tree, path)
        if old and b"\r\n" not in store.read(old.oid):
            data = data.replace(b"\r\n", b"\n")  # the checkout's line ends are not the commit's
        return Entry(old.mode if old else FILE, store.write_blob(data))

    def _remember(self, draft: LayerCommit) -> LayerCommit:
        unfinished = self._record.with_suffix(".draft")
        unfinished.write_text(json.dumps(asdict(draft)))
        unfinished.replace(self._record)
        return draft

    def _head(self) -> str:
        if head := self.repository.resolve("HEAD"):
            return head
        raise ExecutorError(Code.BAD_WORKSPACE, f"the layer in {self.root} has no commit yet")

    def _path(self, file: Path) -> str:
        return str(file.relative_to(self.root))

    @contextlib.contextmanager
    def _store(self) -> Iterator[Store]:
        exists = self._objects.exists()
        store = Store(self._objects) if exists else Store.create(self._objects, [self.repository])
        with contextlib.closing(store):
            yield store
