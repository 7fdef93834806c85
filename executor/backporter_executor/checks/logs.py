"""Reading a check's log."""

import re
from pathlib import Path

from backporter_api.text import head, printable, tail

_ERROR_LINE = re.compile(
    r"\berror\b[^:\n]{0,40}:|^\W*(ERROR|FAIL(ED)?|not ok|E  |Traceback|CMake Error)|\*\*\* "
    r"|undefined reference|\b\w+Error\b|Assertion|Sanitizer|Segmentation fault|runtime error"
)
_MAX_ERROR_LINES = 20
_MAX_LINE_BYTES = 300
_TAIL_BYTES = 3 << 10


def read_lines(log: Path) -> list[str]:
    text = log.read_bytes().decode(errors="replace").removesuffix("\n")
    return text.split("\n") if text else []


def first_errors(lines: list[str]) -> str:
    """The cause of a failure is often far above the end of the log."""
    found = []
    for number, line in enumerate(lines, 1):
        if _ERROR_LINE.search(text := printable(line[: 2 * _MAX_LINE_BYTES])):
            found.append(f"{number}|{head(text, _MAX_LINE_BYTES)}")
            if len(found) == _MAX_ERROR_LINES:
                break
    return "\n".join(found)


def last_lines(lines: list[str]) -> str:
    return tail(printable("\n".join(lines[-40:])[-4 * _TAIL_BYTES :]), _TAIL_BYTES)
