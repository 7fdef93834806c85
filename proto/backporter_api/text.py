"""Bounding text, and making it safe to show."""

import re

# Escape sequences go whole; other controls, and marks that reorder text, go one by one.
_UNPRINTABLE = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
)


def valid_unicode(text: str) -> str:
    """`text` with each lone surrogate, which UTF-8 cannot carry, as a question mark."""
    return text.encode(errors="replace").decode()


def head(text: str, max_bytes: int) -> str:
    """The longest start of `text` that fits `max_bytes` of UTF-8."""
    return text.encode(errors="replace")[:max_bytes].decode(errors="ignore")


def tail(text: str, max_bytes: int) -> str:
    """The longest end of `text` that fits `max_bytes` of UTF-8."""
    data = text.encode(errors="replace")
    return data[max(0, len(data) - max_bytes) :].decode(errors="ignore")


def printable(text: str) -> str:
    """`text` without anything that a terminal would act on, but for newlines and tabs."""
    return _UNPRINTABLE.sub("", valid_unicode(text))


def one_line(text: str, max_bytes: int = 2048) -> str:
    line = " ".join(printable(text).split())
    cut = head(line, max_bytes)
    return line if cut == line else head(line, max_bytes - 3) + "..."
