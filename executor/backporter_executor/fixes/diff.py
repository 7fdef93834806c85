"""What a unified diff says about one file."""

from dataclasses import dataclass

from backporter_api.errors import Code, ExecutorError
from backporter_api.text import one_line


def bad_patch(problem: str) -> ExecutorError:
    return ExecutorError(Code.BAD_PATCH, one_line(problem, 400))


@dataclass(frozen=True)
class Hunk:
    start: int  # of `old` in upstream's file, from 0
    heading: str
    lines: tuple[bytes, ...]  # each begins with " ", "-" or "+", and keeps its ending

    @property
    def old(self) -> list[bytes]:
        return [line[1:] for line in self.lines if not line.startswith(b"+")]

    @property
    def new(self) -> list[bytes]:
        return [line[1:] for line in self.lines if not line.startswith(b"-")]


@dataclass(frozen=True)
class BinaryPatch:
    is_delta: bool
    data: bytes


@dataclass
class FileDiff:
    old_path: str = ""  # both are set even where the file is added or deleted
    new_path: str = ""
    is_added: bool = False
    is_deleted: bool = False
    is_copy: bool = False
    is_binary: bool = False
    old_mode: str = ""  # empty where the diff does not say
    new_mode: str = ""
    old_id: str = ""  # as much of the blob's id as the diff gives
    hunks: tuple[Hunk, ...] = ()
    binary: BinaryPatch | None = None  # None also for "Binary files differ"
