"""A command's output, of bounded size."""

from collections.abc import Callable
from typing import BinaryIO

_MAX_LINE_BYTES = 4096
_NOTE_BYTES = 256  # room for the lines that we add


class BoundedLog:
    """Writes the start as it comes, and holds the end back until `finish`."""

    def __init__(self, file: BinaryIO, max_bytes: int, on_line: Callable[[str], None]) -> None:
        self._file, self._on_line = file, on_line
        self._half = max(max_bytes - _NOTE_BYTES, 2) // 2
        self._size = 0
        self._tail = bytearray()
        self._open_line = b""

    @property
    def truncated(self) -> bool:
        return self._size > 2 * self._half

    def write(self, data: bytes) -> None:
        room = max(self._half - self._size, 0)
        self._file.write(data[:room])
        self._file.flush()
        self._tail += data[room:]
        del self._tail[: -self._half]
        *lines, rest = (self._open_line + data).split(b"\n")
        self._open_line = rest[:_MAX_LINE_BYTES]
        if not self.truncated:
            self._report(lines)
        self._size += len(data)

    def finish(self, note: str | None) -> None:
        if self.truncated:
            self._file.write(f"\n[backporter: {self._size - 2 * self._half} bytes cut]\n".encode())
        self._file.write(self._tail)
        if self._open_line:
            self._report([self._open_line])
        if note:
            line = f"[backporter: {note}]".encode()
            self._file.write((b"\n" if self._open_line else b"") + line + b"\n")
            self._report([line])

    def _report(self, lines: list[bytes]) -> None:
        for line in lines:
            self._on_line(line[:_MAX_LINE_BYTES].decode(errors="replace").removesuffix("\r"))
