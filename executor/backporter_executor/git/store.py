"""A private Git directory that borrows the objects of other repositories, and nothing else."""

import contextlib
import hashlib
import math
import os
import re
import subprocess
import tempfile
import threading
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple, Self

from backporter_api.errors import Code, ExecutorError
from backporter_executor.git import objects
from backporter_executor.git.objects import Commit, Entry
from backporter_executor.git.process import Git, GitError
from backporter_executor.git.repository import Repository

MAX_FILE_BYTES = 64 << 20
_CACHED_TREES = 512
_CACHED_BYTES = 12 << 20  # about what the judge reads for one fix
_CACHED_OBJECT_BYTES = 1 << 20
_SMALL_BYTES = 256 << 10  # such an object is not worth compressing
# So many requests fit in the smallest pipe, so we never wait to write while Git does.
PRELOADED = 48

Sides = tuple[Entry | None, Entry | None]
Difference = dict[str, Sides]


class _Object(NamedTuple):
    kind: str
    size: int
    data: bytes


class Store:
    """Reads objects through one long-lived Git process, and writes them with none."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.git = Git(path)
        self.object_format = "sha256" if "sha256" in (path / "config").read_text() else "sha1"
        self._reader: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._trees: dict[str, dict[str, Entry]] = {}
        self._recent: dict[str, _Object] = {}
        self._recent_bytes = 0
        self._last_described: dict[str, _Object] = {}
        self.empty_tree = self._write("tree", b"")

    @classmethod
    def create(cls, path: Path, borrowed: Sequence[Repository]) -> Self:
        formats = {repository.object_format for repository in borrowed} or {"sha1"}
        if len(formats) > 1:
            raise ExecutorError(
                Code.BAD_WORKSPACE,
                "one repository uses SHA-1 and another SHA-256: give the fix as a patch file",
            )
        for folder in ("objects/info", "refs", "info"):
            (path / folder).mkdir(parents=True)
        (path / "HEAD").write_text("ref: refs/heads/unborn\n")
        (path / "config").write_text(
            "[core]\nrepositoryformatversion = 1\nbare = true\n"
            f"[extensions]\nobjectformat = {formats.pop()}\n"
        )
        (path / "objects/info/alternates").write_bytes(
            b"".join(bytes(repository.common_dir / "objects") + b"\n" for repository in borrowed)
        )
        store = cls(path)
        store._mark_shallow({oid for each in borrowed for oid in each.shallow_commits()})
        return store

    def _mark_shallow(self, commits: set[str]) -> None:
        # One repository may hold the history that another was cut off from.
        cut = [c for c in commits if self.has(c) and not all(map(self.has, self.commit(c).parents))]
        if cut:
            (self.path / "shallow").write_text("".join(f"{oid}\n" for oid in sorted(cut)))

    def close(self) -> None:
        with self._lock:
            self._stop_reader()

    def has(self, oid: str) -> bool:
        return self._ask("info", oid) is not None

    def kind(self, oid: str) -> str | None:
        """One of blob, tree, commit and tag; None if no repository holds the object."""
        found = self._ask("info", oid)
        return found and found.kind

    def holds_commit(self, name: str) -> bool:
        """Whether `name`, which may be any text, is the full id of a commit here."""
        is_id = re.fullmatch(f"[0-9a-f]{{{len(self.empty_tree)}}}", name)
        return bool(is_id) and self.kind(name) == "commit"

    def size(self, oid: str) -> int:
        return self._require("info", oid).size

    def read(self, oid: str) -> bytes:
        """An object's content. NOT_FOUND if no repository holds it, TOO_LARGE past 64 MiB."""
        found = self._require("contents", oid, MAX_FILE_BYTES)
        if (size := found.size) > MAX_FILE_BYTES:
            raise ExecutorError(Code.TOO_LARGE, f"a file of {size} bytes is over the 64 MiB limit")
        return found.data

    def preload(self, oids: Sequence[str]) -> None:
        """Ask for the next few objects that will be read, so that Git unpacks them with no wait."""
        wanted = [oid for oid in oids[:PRELOADED] if oid not in self._recent]
        with self._lock:
            replies = self._send("contents", wanted)
            for oid in wanted:
                if self._reader:  # an object that is too large stops it
                    self._receive(replies, "contents", oid, MAX_FILE_BYTES)

    def commit(self, oid: str) -> Commit:
        return objects.parse_commit(self.read(oid))

    def entries(self, tree: str) -> Mapping[str, Entry]:
        if (found := self._trees.get(tree)) is None:
            if len(self._trees) >= _CACHED_TREES:
                self._trees.clear()
            found = self._trees[tree] = objects.parse_tree(self.read(tree), len(tree) // 2)
        return found

    def entry(self, tree: str, path: str) -> Entry | None:
        found: Entry | None = Entry(objects.TREE, tree)
        for name in path.split("/") if path else ():
            found = self.entries(found.oid).get(name) if found and found.is_tree else None
        return found

    def file_entry(self, tree: str, path: str) -> Entry | None:
        """The entry at `path`, unless it is a folder."""
        entry = self.entry(tree, path)
        return None if entry and entry.is_tree else entry

    def paths_changed_by(self, commit: Commit) -> list[str]:
        """Against the first parent that a shallow clone still has."""
        parent = next(filter(self.has, commit.parents), None)
        return list(self.diff(self.commit(parent).tree if parent else self.empty_tree, commit.tree))

    def file(self, tree: str, path: str) -> bytes | None:
        """The content of the regular file at `path`, if there is one."""
        entry = self.entry(tree, path)
        return self.read(entry.oid) if entry and entry.is_file else None

    def walk(self, tree: str) -> Iterator[tuple[str, Entry]]:
        """Everything but folders. This costs the size of the tree."""
        for line in self.git.run("ls-tree", "-r", "-z", tree).fields:
            details, _, path = line.partition("\t")
            mode, _, oid = details.split()
            yield path, Entry(mode, oid)

    def diff(self, old_tree: str, new_tree: str) -> Difference:
        """Each path that differs, with its entry before and after. Renames are not paired."""
        return dict(self.differences(old_tree, new_tree))

    def differences(self, old_tree: str, new_tree: str) -> Iterator[tuple[str, Sides]]:
        """The items of `diff`, for a caller that may not want them all."""
        old, new = self.entries(old_tree), self.entries(new_tree)
        for name in sorted(n for n in old.keys() | new.keys() if old.get(n) != new.get(n)):
            sides = old.get(name), new.get(name)
            before, after = (None if side and side.is_tree else side for side in sides)
            if before or after:
                yield name, (before, after)
            subtrees = [side.oid if side and side.is_tree else self.empty_tree for side in sides]
            if subtrees[0] != subtrees[1]:
                yield from ((f"{name}/{path}", pair) for path, pair in self.differences(*subtrees))

    def new_objects(self, old_tree: str, new_tree: str) -> Iterator[str]:
        """What a repository that has `old_tree` needs, to have `new_tree` too."""
        yield new_tree
        old = self.entries(old_tree)
        for name, entry in self.entries(new_tree).items():
            before = old.get(name)
            if entry == before or entry.mode == objects.GITLINK:
                continue
            if entry.is_tree:
                older = before.oid if before and before.is_tree else self.empty_tree
                yield from self.new_objects(older, entry.oid)
            elif not before or before.oid != entry.oid:
                yield entry.oid

    def pack(self, oids: Collection[str]) -> bytes:
        """The objects as `git unpack-objects` takes them."""
        found = (self._require("contents", oid) for oid in oids)
        return objects.format_pack([(each.kind, each.data) for each in found], self.object_format)

    def write_blob(self, data: bytes) -> str:
        return self._write("blob", data)

    def share_blob(self, data: bytes) -> str:
        """As `write_blob`, but it first asks whether a repository that we borrow from has it."""
        oid = hashlib.new(self.object_format, b"blob %d\0%b" % (len(data), data)).hexdigest()
        return oid if self.has(oid) else self.write_blob(data)

    def write_commit(self, commit: Commit) -> str:
        return self._write("commit", objects.format_commit(commit))

    def edit(self, tree: str, changes: Mapping[str, Entry | None]) -> str:
        """`tree` with each path set, or removed where None. Folders come and go as needed."""
        entries = dict(self.entries(tree))
        below: dict[str, dict[str, Entry | None]] = defaultdict(dict)
        for path, entry in changes.items():
            name, _, rest = path.partition("/")
            if rest:
                below[name][rest] = entry
            elif entry is None and name in entries and not entries[name].is_tree:
                del entries[name]
        for name, inner in below.items():
            self._edit_folder(entries, name, inner)
        for name, entry in changes.items():
            if entry and "/" not in name:
                if name in entries and entries[name].is_tree:
                    raise ExecutorError(Code.WRONG_STATE, f"{name} is a folder in this tree")
                entries[name] = entry
        return self._write("tree", objects.format_tree(entries))

    def _edit_folder(
        self, entries: dict[str, Entry], name: str, changes: Mapping[str, Entry | None]
    ) -> None:
        folder = entries.get(name, Entry(objects.TREE, self.empty_tree))
        if not folder.is_tree:
            if any(changes.values()):
                raise ExecutorError(Code.WRONG_STATE, f"{name} is not a folder in this tree")
        elif (edited := self.edit(folder.oid, changes)) == self.empty_tree:
            entries.pop(name, None)
        else:
            entries[name] = Entry(objects.TREE, edited)

    def _write(self, kind: str, data: bytes) -> str:
        raw = f"{kind} {len(data)}\0".encode() + data
        oid = hashlib.new(self.object_format, raw).hexdigest()
        folder = f"{self.path}/objects/{oid[:2]}"
        if not os.path.exists(target := f"{folder}/{oid[2:]}"):
            with contextlib.suppress(FileExistsError):
                os.mkdir(folder)
            descriptor, draft = tempfile.mkstemp(dir=folder)
            with open(descriptor, "wb") as file:
                file.write(zlib.compress(raw, 0 if len(raw) < _SMALL_BYTES else 1))
            os.replace(draft, target)
        self._remember(oid, _Object(kind, len(data), data))
        return oid

    def _remember(self, oid: str, found: _Object) -> None:
        """A step reads the same few files many times, and each question to Git takes a while."""
        if found.size < _CACHED_OBJECT_BYTES:
            self._recent_bytes += found.size + len(oid)
            if self._recent_bytes > _CACHED_BYTES:
                self._recent, self._recent_bytes = {}, found.size
            self._recent[oid] = found

    def _require(self, command: str, oid: str, limit: float = math.inf) -> _Object:
        if found := self._ask(command, oid, limit):
            return found
        raise ExecutorError(
            Code.NOT_FOUND, f"object {oid} is missing: the clone is partial or shallow, so fetch it"
        )

    def _ask(self, command: str, oid: str, limit: float = math.inf) -> _Object | None:
        """An object of over `limit` bytes comes without its data."""
        # Callers ask whether an object is there and how large, before they read it.
        described = self._last_described if command == "info" else {}
        if known := self._recent.get(oid) or described.get(oid):
            return known
        with self._lock:
            return self._receive(self._send(command, [oid]), command, oid, limit)

    def _send(self, command: str, oids: Sequence[str]) -> IO[bytes]:
        """Returns the stream that Git replies on."""
        if not all(map(str.isalnum, oids)):
            raise ValueError(f"not object ids: {oids!r}")
        if not self._reader or self._reader.poll() is not None:
            self._reader = self.git.start("cat-file", "--batch-command", quiet=True)
        assert self._reader.stdin and self._reader.stdout
        self._reader.stdin.write("".join(f"{command} {oid}\n" for oid in oids).encode())
        self._reader.stdin.flush()
        return self._reader.stdout

    def _receive(self, replies: IO[bytes], command: str, oid: str, limit: float) -> _Object | None:
        header = replies.readline().split()
        if not header:
            raise GitError("cat-file", f"it stopped at object {oid}")
        if len(header) < 3:
            return None
        found = _Object(header[1].decode(), int(header[2]), b"")
        if command == "info":
            self._last_described = {oid: found}
        elif found.size > limit:
            self._stop_reader()  # Git gives the size first, so it has hardly begun to unpack
        else:
            found = found._replace(data=replies.read(found.size))
            if not replies.read(1):
                raise GitError("cat-file", f"it stopped in object {oid}")
            self._remember(oid, found)
        return found

    def _stop_reader(self) -> None:
        if self._reader:
            with self._reader:
                self._reader.kill()
        self._reader = None
