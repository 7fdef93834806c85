"""Putting new text into a file, and checking that the result reads as it was meant.

    meant      auto  map  =  next  ;
    written    automap = next;            one token fewer, so the edit is refused

A rule lays words out by the spacing of three files. A gap that it gets wrong could join two tokens,
or put one inside a comment. Reading the result again shows any such mistake.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from backporter_executor.base.sequences import overlap
from backporter_executor.base.textfile import split_lines
from backporter_executor.resolve.code.units import Passage, UnitFile
from backporter_executor.syntax.source import Source, excerpts, parse


class Rewrite(NamedTuple):
    span: range  # the offsets of the text that gives way
    text: Passage


class Groundwork(NamedTuple):
    """One change to two of the three versions, which takes a difference between them away.

    Mostly it is a part of the fix, made in upstream's old file and in the stable one. The other
    rules then see only the rest.
    """

    theirs: Sequence[Rewrite]
    ours: Sequence[Rewrite]
    rule: str
    message: str
    fixed: Sequence[Rewrite] = ()  # of upstream's new file, where that has to change too


def is_apart(step: Groundwork, others: Iterable[Groundwork]) -> bool:
    """Whether `step` rewrites no text that one of the `others` does."""
    sides = (
        pair for each in others for pair in ((step.theirs, each.theirs), (step.ours, each.ours))
    )
    return not any(_meet(a.span, b.span) for mine, more in sides for a in mine for b in more)


def _meet(one: range, other: range) -> bool:
    return overlap(one, other) or one.start == other.start


def spliced(code: UnitFile, rewrites: Iterable[Rewrite]) -> list[bytes]:
    parts: list[str] = []
    done = 0
    for span, passage in sorted(rewrites, key=lambda each: each.span.start):
        if span.start < done:  # both came with the gap between them, and the later one's stays
            parts.pop()
        parts += [code.text[done : span.start], passage.code, passage.gap_after]
        done = span.stop
    text = "".join([*parts, code.text[done:]])
    return split_lines((text if text.endswith("\n") or not text else text + "\n").encode("latin-1"))


def lines_after(code: UnitFile, rewrites: Iterable[Rewrite], units: range) -> range:
    """The lines that some other units of `code` are on, once the rewrites are made."""
    start = code.gap_span(code.first_token(units.start)).stop
    grown = sum(
        (passage.code + passage.gap_after).count("\n")
        - code.text.count("\n", span.start, span.stop)
        for span, passage in rewrites
        if span.stop <= start
    )
    lines = code.lines_of(units)
    return range(max(lines.start + grown, 0), max(lines.stop + grown, 0))


def reads_back(code: UnitFile, rewrites: Iterable[Rewrite], result: Sequence[bytes]) -> bool:
    """Whether `result` has the tokens of `code` and of the rewrites, and no others."""
    written = parse(code.source.path, b"".join(result))
    if written.language is not code.language:
        written = Source.of(written.path, written.data, code.language)
    before, after = excerpts([code.source, written])
    meant, starts = [t.text for t in before.tokens], [t.start for t in before.tokens]
    for span, passage in sorted(rewrites, key=lambda each: -each.span.start):
        # One that changes nothing may lie outside the excerpt.
        if passage.code + passage.gap_after != code.text[span.start : span.stop]:
            meant[bisect_left(starts, span.start) : bisect_left(starts, span.stop)] = passage.words
    return meant == [token.text for token in after.tokens]
