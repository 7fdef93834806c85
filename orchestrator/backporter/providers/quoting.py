"""Whether running text is, at this point, quoting something."""

import re
from collections import deque

_INTRODUCES_EXAMPLE = re.compile(
    r"(for example|an example|example:|e\.g\.|for instance|looks? like)[^.\n]*\.?\s*\Z",
    re.IGNORECASE,
)


class Quoting:
    """Follows Markdown a character at a time, in constant time for each."""

    def __init__(self) -> None:
        self._recent: deque[str] = deque(maxlen=80)
        self._line_start = ""  # up to three characters, without indentation
        self._in_code_span = False
        self._in_fence = False
        self._example_fence = False

    def add(self, char: str) -> None:
        if char == "\n":
            self._line_start, self._in_code_span = "", False
        elif len(self._line_start) < 3 and (self._line_start or not char.isspace()):
            self._line_start += char
            if self._line_start == "```":
                self._in_fence = not self._in_fence
                self._example_fence = self._in_fence and self._after_introduction()
        if char == "`" and self._last() != "`":
            self._in_code_span = not self._in_code_span
        self._recent.append(char)

    @property
    def active(self) -> bool:
        return (
            (self._in_code_span and self._line_start != "```")
            or self._example_fence
            or self._line_start.startswith(">")
            or self._last() in ("'", '"', "\N{LEFT DOUBLE QUOTATION MARK}")
            or self._after_introduction()
        )

    def _last(self) -> str:
        return self._recent[-1] if self._recent else ""

    def _after_introduction(self) -> bool:
        return bool(_INTRODUCES_EXAMPLE.search("".join(self._recent).rstrip("`")))
