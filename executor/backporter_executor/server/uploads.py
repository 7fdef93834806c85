"""Patch files that clients have sent, kept by their hash until a job reads them."""

import tempfile
import threading
import time
from collections.abc import Iterable
from pathlib import Path

from backporter_api.errors import Code, ExecutorError
from backporter_api.limits import MAX_PATCH_BYTES
from backporter_api.receipts import sha256
from backporter_api.v1 import executor_pb2 as pb
from backporter_executor.config import Limits

_BLOCK_BYTES = 4096  # the least that a file takes


class Uploads:
    def __init__(self, folder: Path, limits: Limits) -> None:
        self._folder, self._limits = folder, limits
        self._lock = threading.Lock()

    def store(self, client: str, pieces: Iterable[pb.Piece]) -> str:
        data = _joined(pieces)
        digest = sha256(data)
        path = self._path(client, digest)
        with self._lock:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._make_room(path.parent, len(data))
            with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
                (draft := Path(scratch, "draft")).write_bytes(data)
                draft.replace(path)
        return digest

    def read(self, client: str, digest: str) -> bytes:
        try:
            return self._path(client, digest).read_bytes()
        except FileNotFoundError:
            raise ExecutorError(
                Code.BAD_PATCH, "no patch with that hash is here: upload it"
            ) from None

    def drop_idle(self) -> None:
        with self._lock:
            for path in self._folder.glob("*/*"):
                if time.time() - path.stat().st_mtime > self._limits.idle_seconds:
                    path.unlink()

    def _make_room(self, folder: Path, size: int) -> None:
        """A client's oldest uploads give way. A job keeps its own copy of its fixes."""
        room = (self._limits.uploads_mb << 20) - size
        if room < 0:
            raise _too_large(self._limits.uploads_mb)
        files = {path: path.stat() for path in folder.iterdir()}
        for path in sorted(files, key=lambda path: -files[path].st_mtime_ns):
            room -= max(files[path].st_size, _BLOCK_BYTES)
            if room < 0:
                path.unlink()

    def _path(self, client: str, digest: str) -> Path:
        return self._folder / client / sha256(digest.encode())  # `digest` is the client's text


def _joined(pieces: Iterable[pb.Piece]) -> bytes:
    data = bytearray()
    for piece in pieces:
        if sha256(piece.data) != piece.sha256:
            raise ExecutorError(Code.BAD_PATCH, "a piece of the patch does not match its hash")
        data += piece.data
        if len(data) > MAX_PATCH_BYTES:
            raise _too_large(MAX_PATCH_BYTES >> 20)
    return bytes(data)


def _too_large(megabytes: int) -> ExecutorError:
    return ExecutorError(Code.TOO_LARGE, f"the patch is over {megabytes} MiB")
