"""The leak guard: it holds back a tool call that the model printed as text.

Text is read a character at a time, so the way a stream is split cannot change the verdict.
"""

import functools
import json
import re
from collections import deque
from collections.abc import Collection
from enum import Enum, auto
from typing import Any

from backporter.providers.quoting import Quoting

# All candidates together may be this many times as long as the text.
BUDGET = 8

_JSON_START = '{"'
_TAGS = ("<tool_call>", "[TOOL_CALLS]", "<|python_tag|>")
_NAME_FIRST = re.compile(
    r'\{\s*(?:"type"\s*:\s*"function"\s*,\s*)?"name"\s*:\s*"([^"]*)"'
    r'\s*(?:,\s*"(?:arguments|parameters)"|,?\s*(?:"\w*)?\Z)'
)


class Verdict(Enum):
    CLEAN = auto()
    LEAKED = auto()
    UNCHECKED = auto()  # so malformed that the budget ran out


def as_call(value: Any, names: Collection[str]) -> tuple[str, Any] | None:
    """The name and arguments, if JSON data is a call to one of `names`."""
    match value:
        case (
            {"name": str(name), "arguments": arguments}
            | {"name": str(name), "parameters": arguments}
            | {"function": {"name": str(name), "arguments": arguments}}
        ) if name in names:
            return name, arguments
    return None


class _Candidate:
    """A JSON object, read up to its closing brace."""

    def __init__(self, lead: str, quoted: bool) -> None:
        self.lead = lead  # a fence or a tag
        self.quoted = quoted
        self.chars: list[str] = []
        self._depth = 0
        self._in_string = self._escaped = False

    def closes_with(self, char: str) -> bool:
        self.chars.append(char)
        if self._escaped:
            self._escaped = False
        elif char == '"':
            self._in_string = not self._in_string
        elif self._in_string:
            self._escaped = char == "\\"
        elif char == "{":
            self._depth += 1
        elif char == "}":
            self._depth -= 1
        return self._depth == 0


class LeakGuard:
    """Guards one channel for one turn. From a leak on, nothing more is let through."""

    def __init__(self, names: Collection[str], carry: str = "") -> None:
        """`carry` is that of the previous turn's guard: the start of a call may be in it."""
        self.verdict = Verdict.CLEAN
        self.carry = ""
        self._work = 0
        self._names = frozenset(names)
        self._openers, self._prefixes = _openers(self._names)
        self._quoting = Quoting()
        self._unread: deque[str] = deque(carry)
        self._length = self._carried = len(carry)
        self._opening: list[str] = []  # may turn out to be an opener
        self._spelled = ""  # the same, without white space
        self._candidate: _Candidate | None = None
        self._passed: list[str] = []
        self._withheld: list[str] = []
        self._drain()

    @property
    def withheld(self) -> str:
        return "".join(self._withheld)

    def feed(self, text: str) -> str:
        """Returns what is now known to be safe to show."""
        for char in text:
            self._length += 1
            self._unread.append(char)
            self._drain()
        passed, self._passed = "".join(self._passed), []
        return passed

    def finish(self) -> str:
        if self._length == self._carried:  # a turn with no text: the next may still complete it
            self.carry = self._held()
            return ""
        while held := self._held():
            goes_on = self._candidate is None or _may_go_on("".join(self._candidate.chars))
            if self._carried and self._candidate and '"' not in held[self._carried :]:
                goes_on = False  # prose would go on an open string for ever
            if goes_on and not self.carry and not self._quoting.active:
                self.carry = held
            if self._candidate:
                self._settle(self._candidate, goes_on=goes_on)
            else:
                self._reject_opening()
            self._drain()
        return self.feed("")

    def _held(self) -> str:
        candidate = self._candidate
        return candidate.lead + "".join(candidate.chars) if candidate else "".join(self._opening)

    def _drain(self) -> None:
        while self._unread:
            char = self._unread.popleft()
            if self.verdict is not Verdict.CLEAN:
                self._withheld.append(char)
            elif self._candidate:
                if self._candidate.closes_with(char):
                    self._settle(self._candidate)
            elif self._opening or char in self._prefixes:
                self._open(char)
            else:
                self._pass(char)

    def _open(self, char: str) -> None:
        self._opening.append(char)
        if char.isspace():
            return
        self._spelled += char
        if self._spelled not in self._prefixes:
            self._reject_opening()
        elif self._spelled in self._openers:
            opener, is_json = "".join(self._opening), self._spelled.endswith(_JSON_START)
            self._opening, self._spelled = [], ""
            if is_json:
                brace = opener.rindex("{")
                self._candidate = _Candidate(opener[:brace], self._quoting.active)
                self._reread(opener[brace:])
            elif self._quoting.active:
                self._pass(opener)
            else:
                self._stop(Verdict.LEAKED, opener)

    def _reject_opening(self) -> None:
        first, *rest = self._opening
        self._opening, self._spelled = [], ""
        self._pass(first)
        self._reread("".join(rest))

    def _settle(self, candidate: _Candidate, *, goes_on: bool = False) -> None:
        self._candidate = None
        lead, text = candidate.lead, "".join(candidate.chars)
        self._work += len(text)
        if self._work > BUDGET * self._length:
            self._stop(Verdict.UNCHECKED, lead + text)
            return
        value = _parsed(text)
        if value is None and self._carried and not goes_on:
            # The previous turn's fragment led nowhere. Judge this turn's text alone.
            self._reread((lead + text)[self._carried :])
            self._carried = 0
        elif not candidate.quoted and (lead.startswith(_TAGS) or self._is_call(text, value)):
            self._stop(Verdict.LEAKED, lead + text)
        elif value is not None:  # what is nested in valid JSON is data
            self._pass(lead + text)
        else:  # a call may start further in
            self._pass(lead + text[0])
            self._reread(text[1:])

    def _is_call(self, text: str, value: Any) -> bool:
        if value is not None:
            return as_call(value, self._names) is not None
        start = _NAME_FIRST.match(text)
        return start is not None and start[1] in self._names

    def _pass(self, text: str) -> None:
        skipped = min(self._carried, len(text))  # the previous turn has dealt with these
        self._carried -= skipped
        for char in text[skipped:]:
            self._quoting.add(char)
            self._passed.append(char)

    def _reread(self, text: str) -> None:
        self._unread.extendleft(reversed(text))

    def _stop(self, verdict: Verdict, text: str) -> None:
        self.verdict = verdict
        self._withheld.append(text)


def holds_leak(text: str, names: Collection[str]) -> bool:
    guard = LeakGuard(names)
    guard.feed(text)
    guard.finish()
    return guard.verdict is not Verdict.CLEAN


@functools.lru_cache(maxsize=16)
def _openers(names: frozenset[str]) -> tuple[set[str], set[str]]:
    """What a call can start with, leaving out white space, and every start of those."""
    if not names:
        return set(), set()
    leads = ("", "```", "```json", *_TAGS)
    wrappers = ("", "```", "```xml", "<tool_call>")
    openers = {
        *(lead + bracket + _JSON_START for lead in leads for bracket in ("", "[")),
        *(f"{wrapper}<function={name}>" for wrapper in wrappers for name in names),
        *(tag + name for tag in _TAGS for name in names),
        "<tool_call><function=",
    }
    return openers, {one[:end] for one in openers for end in range(1, len(one) + 1)}


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def _may_go_on(text: str) -> bool:
    """Whether `text` is the start of valid JSON."""
    try:
        json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        rest = text[error.pos :]
        cut_token = re.fullmatch(r"[\w.+\\-]{0,6}", rest)
        return bool(cut_token) or error.msg.startswith("Unterminated string")
    except (ValueError, RecursionError):
        return False
    return False
