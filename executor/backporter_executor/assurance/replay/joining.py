"""One finding for one cause, with all that its parts said.

For example:

    `a` for `b` in parse(), and again in render()     one finding, and "likewise at line 40"
    a statement is missing, and the next is extra     one finding about that place
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from backporter_executor.assurance.replay.wording import listed
from backporter_executor.base.findings import Finding, in_reading_order

_MAX_LENGTH = 560  # a reply cuts a message at 600 bytes, so more is said in a second finding


class Part(NamedTuple):
    finding: Finding
    text: str = ""  # its message, less the name of the function
    place: Hashable = None  # shared by the parts about one stretch of edited code
    cause: Hashable = None  # shared by those that say the same of different statements


def joined(parts: Sequence[Part]) -> list[Finding]:
    """Each has the code, the rank and the line of its gravest part."""
    by_place = defaultdict(list)
    for index, part in enumerate(_by_cause(_gravest_first(parts))):
        by_place[part.place or index].append(part)
    return [finding for alike in by_place.values() for finding in _at_one_place(alike)]


def _gravest_first(parts: Sequence[Part]) -> list[Part]:
    """An unsure place comes last: in a test it only informs, and the rest must not."""
    by_finding = {part.finding: part for part in parts}
    ordered = in_reading_order(sorted(by_finding, key=lambda each: (each.path, each.line)))
    return [by_finding[x] for x in sorted(ordered, key=lambda each: each.code == "UNSURE_PLACE")]


def _by_cause(parts: Sequence[Part]) -> Iterator[Part]:
    by_cause = defaultdict(list)
    for index, part in enumerate(parts):
        by_cause[(part.finding.code, part.cause) if part.cause else index].append(part)
    for first, *rest in by_cause.values():
        own = first.finding
        places = (
            f"line {x.line}" if x.path == own.path else f"{x.path}:{x.line}"
            for x in (each.finding for each in rest)
            if (x.path, x.line) != (own.path, own.line)
        )
        others = list(dict.fromkeys(places))
        more = f" (likewise at {listed(others)})" if others else ""
        finding = replace(own, message=own.message + more)
        yield first._replace(finding=finding, text=first.text + more)


def _at_one_place(parts: Sequence[Part]) -> Iterator[Finding]:
    finding = parts[0].finding
    for part in parts[1:]:
        message = f"{finding.message}; {part.text}"
        if len(message.encode()) > _MAX_LENGTH:
            yield finding
            finding = part.finding
        else:
            finding = replace(finding, message=message)
    yield finding
