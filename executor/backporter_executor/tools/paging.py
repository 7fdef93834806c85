"""Pages of bounded size. Each comes with where the next one starts, or 0 at the end."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from backporter_api.errors import Code, ExecutorError
from backporter_api.text import head

PAGE_BYTES = 16 << 10
PAGE_LINES = 400
MAX_LINE_BYTES = 2048
Item = TypeVar("Item")


def text_page(text: str, offset: int, max_bytes: int = PAGE_BYTES) -> tuple[str, int]:
    """Offsets count bytes of UTF-8, and a page holds whole characters."""
    data = text.encode(errors="replace")
    if offset > len(data):
        raise ExecutorError(Code.INVALID_ARGUMENT, f"the offset is past the end, at {len(data)}")
    start, end = (_character_start(data, at) for at in (offset, offset + max(max_bytes, 4)))
    return data[start:end].decode(), end if end < len(data) else 0


def _character_start(data: bytes, at: int) -> int:
    while at < len(data) and data[at] & 0xC0 == 0x80:
        at -= 1
    return at


def list_page(items: Sequence[str], offset: int, count: int) -> tuple[list[str], int]:
    page: list[str] = []
    size = 0
    for item in items[offset : offset + count]:
        size += len(item.encode(errors="replace")) + 1
        if page and size > PAGE_BYTES:
            break
        page.append(item)
    end = offset + len(page)
    return page, end if end < len(items) else 0


def numbered_page(
    lines: Sequence[Item], start_line: int, count: int, show: Callable[[Item], str]
) -> tuple[str, int]:
    """Lines from `start_line` on, counted from 1, each after its number and a bar."""
    start_line = start_line or 1
    if start_line > max(len(lines), 1):
        raise ExecutorError(Code.INVALID_ARGUMENT, f"there are only {len(lines)} lines")
    wanted = lines[start_line - 1 : start_line - 1 + min(count or PAGE_LINES, PAGE_LINES)]
    numbered = [f"{n}|{short_line(show(line))}" for n, line in enumerate(wanted, start_line)]
    page, _ = list_page(numbered, 0, PAGE_LINES)
    following = start_line + len(page)
    return "\n".join(page), following if following <= len(lines) else 0


def short_line(line: str, max_bytes: int = MAX_LINE_BYTES) -> str:
    line = line.removesuffix("\n")
    start = head(line, max_bytes)
    return start if len(start) == len(line) else f"{start}[cut: {len(line) - len(start)} more]"
