"""What a checkout's index lists. Git is asked once for each version of the file."""

import os
import re
import threading
from bisect import bisect_left
from functools import cached_property

from backporter_executor.git.objects import Entry
from backporter_executor.git.process import Git

Stamp = tuple[int, ...]


class Listing:
    """The output of `ls-files -z -v --stage`, left as bytes: most of it is never looked at."""

    def __init__(self, data: bytes) -> None:
        self._data = b"\0" + data

    def entry(self, path: str) -> Entry | None:
        wanted, offsets = os.fsencode(path), range(1, len(self._data))
        position = bisect_left(offsets, wanted, key=lambda offset: self._record_at(offset)[1])
        if position == len(offsets):
            return None
        details, found = self._record_at(offsets[position])
        _, mode, oid, _ = details.decode().split()
        return Entry(mode, oid) if found == wanted else None

    def paths(self) -> list[str]:
        return re.findall(r"\t([^\0]*)", os.fsdecode(self._data))

    def is_sparse(self, path: str) -> bool:
        return self.unwatched.get(path) in ("S", "s")

    @cached_property
    def unwatched(self) -> dict[str, str]:
        """Git's tag for each file that is unmerged, assume-unchanged or skip-worktree."""
        found = re.findall(rb"\0([^H]) [^\t]*\t([^\0]*)", self._data)
        return {os.fsdecode(path): tag.decode() for tag, path in found}

    @property
    def unmerged(self) -> list[str]:
        return [path for path, tag in self.unwatched.items() if tag in ("M", "m")]

    @cached_property
    def submodules(self) -> list[str]:
        return list(map(os.fsdecode, re.findall(rb"\0. 160000 [^\t]*\t([^\0]*)", self._data)))

    def _record_at(self, offset: int) -> tuple[bytes, bytes]:
        start, end = self._data.rindex(b"\0", 0, offset) + 1, self._data.index(b"\0", offset)
        details, _, path = self._data[start:end].partition(b"\t")
        return details, path


class Index:
    def __init__(self, git: Git) -> None:
        self._git, self._lock = git, threading.Lock()
        self._known: tuple[Stamp, Listing] | None = None

    def stamp(self) -> Stamp:
        """Git replaces the index whole, so any change to it shows here."""
        try:
            status = (self._git.git_dir / "index").stat()
        except FileNotFoundError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def listing(self) -> Listing:
        with self._lock:
            stamp = self.stamp()
            if not self._known or self._known[0] != stamp:
                self._known = stamp, Listing(self._git.run("ls-files", "-z", "-v", "--stage").data)
            return self._known[1]
