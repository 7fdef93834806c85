"""Patch files that clients have sent, kept by their hash."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from backporter_api.errors import Code, ExecutorError
from backporter_api.limits import MAX_PATCH_BYTES
from backporter_api.receipts import sha256
from backporter_api.v1 import executor_pb2 as pb


class Uploads:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def store(self, client: str, pieces: Iterable[pb.Piece]) -> str:
        data = bytearray()
        for piece in pieces:
            if sha256(piece.data) != piece.sha256:
                raise ExecutorError(Code.BAD_PATCH, "a piece of the patch does not match its hash")
            data += piece.data
            if len(data) > MAX_PATCH_BYTES:
                raise ExecutorError(
                    Code.TOO_LARGE, f"the patch is over {MAX_PATCH_BYTES >> 20} MiB"
                )
        digest = sha256(bytes(data))
        with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as draft:
            draft.write(data)
        Path(draft.name).replace(self._path(client, digest))
        return digest

    def read(self, client: str, digest: str) -> bytes:
        try:
            return self._path(client, digest).read_bytes()
        except FileNotFoundError:
            raise ExecutorError(Code.BAD_PATCH, "no patch with that hash was uploaded") from None

    def _path(self, client: str, digest: str) -> Path:
        return self._folder / sha256(f"{client}\n{digest}".encode())
