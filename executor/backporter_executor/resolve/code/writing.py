"""The text of an edit in the stable file. Tokens that stay keep their layout and comments."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from backporter_executor.resolve.code import gaps
from backporter_executor.resolve.code.gaps import Gap, Line
from backporter_executor.resolve.code.pairing import Pairing
from backporter_executor.resolve.code.style import Style, kind_of_gap
from backporter_executor.resolve.code.units import CLOSE, OPEN, Code
from backporter_executor.resolve.spans import Edit

_INDENTED_LINE = re.compile(r"^[ \t]*(?=[^\r\n \t]|\Z)", re.MULTILINE)


class Word(NamedTuple):
    """A token of the result, and its index in each file that has it."""

    text: str
    old: int | None = None
    new: int | None = None
    stable: int | None = None


@dataclass(frozen=True)
class Draft:
    """An edit of upstream's, with the stable units that it replaces and the words for each unit."""

    pairing: Pairing
    new: Code
    edit: Edit
    target: range
    units: Sequence[tuple[Sequence[Word], int | None]]  # with the stable unit that each comes from


def write(draft: Draft, style: Style | None) -> str:
    """What replaces the target and the gaps around it. With no `style`, upstream's layout stays."""
    return _Writer(draft, style).text()


class _Writer:
    def __init__(self, draft: Draft, style: Style | None) -> None:
        self._draft, self._style = draft, style
        self._old, self._new, self._stable = draft.pairing.old, draft.new, draft.pairing.stable
        self._parts: list[str] = []
        self._columns = (
            _known_columns(draft.pairing, draft.edit.removed) | _sibling(draft) if style else {}
        )
        previous = draft.target.start - 1
        self._last_word = self._stable.unit(previous).words[-1]
        self._line_width = self._stable.width(previous) if previous >= 0 else 0
        self._head_width = self._line_width  # of the line on which the last unit starts
        self._open_widths: list[int] = []

    def text(self) -> str:
        draft = self._draft
        first, last = self._outer_gaps()
        previous: Word | None = None
        for index, (words, source) in zip(draft.edit.added, draft.units, strict=True):
            gap = self._gap(previous, words[0]) if previous else first
            self._unit(index, gap, words, source)
            previous = words[-1]
        self._finish(last)
        return "".join(self._parts)

    def _outer_gaps(self) -> tuple[Gap, Gap]:
        def both(code: Code, span: range) -> tuple[Gap, Gap]:
            start, stop = code.first_token(span.start), code.first_token(span.stop)
            return _gap_of(code, start, code is not self._stable), _gap_of(
                code, stop, code is not self._stable
            )

        (removed, added), target = self._draft.edit, self._draft.target
        old, new = both(self._old, removed), both(self._new, added)
        stable = both(self._stable, target)
        if not added:
            return new[0], gaps.joined(old, new[0], stable)
        if not target:
            hugs_next = self._draft.pairing.partner.get(removed.start - 1) != target.start - 1
            return gaps.split(old[0], *new, stable[0], hugs_next=hugs_next)
        same_word = self._stable.units[target.start].words[0] == self._draft.units[0][0][0].text
        return (
            gaps.merged(old[0], new[0], stable[0], same_word=same_word),
            gaps.merged(old[1], new[1], stable[1], same_word=True),
        )

    def _gap(self, left: Word, right: Word) -> Gap:
        ours = right.stable is not None and _gap_of(self._stable, right.stable, False)
        if right.new is None:
            assert ours
            return ours
        theirs = _gap_of(self._new, right.new, True)
        if not ours or right.stable is None or left.stable != right.stable - 1:
            return theirs
        if right.old is None or left.new is None:
            return ours
        before = _gap_of(self._old, right.old, True)
        if self._style and not theirs.has_comment:
            return ours if ours.has_comment <= (not before.has_comment) else theirs
        return gaps.merged(before, theirs, ours, same_word=True)

    def _unit(self, index: int, gap: Gap, words: Sequence[Word], source: int | None) -> None:
        unit = self._new.units[index]
        is_nested = self._new.enclosing(index)[0] >= 0
        follows_directive = self._new.unit(index - 1).is_directive
        may_respace = not unit.is_directive
        if may_respace and not follows_directive:
            gap = self._respaced(gap, words[0].text, is_nested)
        column = self._column(index, source) if gap.tail else self._line_width
        # How far each file's lines move, for this unit.
        shifts = column - self._new.width(index), 0
        if source is not None:
            shifts = shifts[0], column - self._stable.width(source)
        self._put(gap, shifts, column)
        self._head_width = self._line_width = column
        self._parts.append(words[0].text)
        self._last_word = words[0].text
        aligned: dict[int, int] = {}  # upstream's column after each bracket, and ours
        for left, right in pairwise(words):
            if self._style and left.text == "(" and left.new is not None:
                aligned[self._new.column(left.new) + 1] = self._current_column()
            gap = self._gap(left, right)
            gap = self._respaced(gap, right.text, is_nested) if may_respace else gap
            is_theirs = gap.tail and gap.lead.is_upstreams and right.new is not None
            self._put(
                gap, shifts, aligned.get(len(gap.lead.text.expandtabs())) if is_theirs else None
            )
            self._parts.append(right.text)
            self._last_word = right.text
        if unit.words == OPEN:
            self._open_widths.append(column)

    def _current_column(self) -> int:
        return len("".join(self._parts[-200:]).rpartition("\n")[2].expandtabs())

    def _finish(self, gap: Gap) -> None:
        """The gap before the first stable unit after the edit, which stays where it is."""
        after, new = self._draft.target.stop, self._draft.edit.added.stop
        following = self._stable.unit(after)
        if not (following.is_directive or self._new.unit(new - 1).is_directive):
            gap = self._respaced(gap, following.words[0], self._stable.enclosing(after)[0] >= 0)
        ours = _gap_of(self._stable, self._stable.first_token(after), False)
        column = self._stable.width(after)
        if gap.tail:
            lead = ours.lead if ours.tail else Line(self._stable.indent(after), False)
            gap = gap._replace(lead=lead)
        self._put(gap, (column - self._new.width(new), 0))

    def _column(self, index: int, source: int | None) -> int:
        """Where a unit that starts a line goes."""
        width, unit, style = self._new.width(index), self._new.units[index], self._style
        if not style or unit.is_directive:
            return width
        if unit.words == CLOSE and self._open_widths:
            return self._open_widths.pop()
        if source is not None and self._is_unmoved(index, source):
            self._columns[width] = self._stable.width(source)
            return self._stable.width(source)
        if unit.words == OPEN:
            return self._head_width + style.brace_step * self._new.unit(index - 1).is_head
        is_body = index > self._draft.edit.added.start and self._new.width(index - 1) < width
        if is_body and not self._new.units[index - 1].is_directive:
            self._columns[width] = self._head_width + style.step
        elif width not in self._columns:
            outer = max((known for known in self._columns if known < width), default=None)
            self._columns[width] = width if outer is None else self._columns[outer] + style.step
        return self._columns[width] + style.brace_step * (unit.words == CLOSE and width > 0)

    def _is_unmoved(self, index: int, source: int) -> bool:
        width = self._old.width(self._draft.pairing.origin[source])
        return self._stable.starts_line(source) and width == self._new.width(index)

    def _respaced(self, gap: Gap, word: str, is_nested: bool) -> Gap:
        if not self._style or not gap.lead.is_upstreams or gap.has_comment:
            return gap
        given = "\n" if gap.tail else kind_of_gap(gap.lead.text) or ""
        wanted = self._style.spacing(self._last_word, word, is_nested, given)
        if wanted == "\n" != given and "\r\n" in self._stable.text[:4096]:
            wanted = "\r\n"
        return gap if wanted == given == "\n" else Gap.parse(wanted, True)

    def _put(self, gap: Gap, shifts: tuple[int, int], column: int | None = None) -> None:
        if not gap.tail:
            self._parts.append(gap.lead.text)
            return
        self._parts.append(gap.tail.text)
        self._parts += [self._shifted(line, shifts) for line in gap.lines]
        if column is None or not self._style:
            self._parts.append(self._shifted(gap.lead, shifts))
        else:
            self._parts.append(self._style.indentation(column) + gap.lead.text.lstrip(" \t"))

    def _shifted(self, line: Line, shifts: tuple[int, int]) -> str:
        style, shift = self._style, shifts[not line.is_upstreams]
        if not style or not (shift or line.is_upstreams):
            return line.text
        moved = _INDENTED_LINE.sub(
            lambda found: style.indentation(max(0, len(found[0].expandtabs()) + shift)), line.text
        )
        return moved.rstrip(" \t") if line.text.endswith("\n") else moved


def _gap_of(code: Code, token: int, is_upstreams: bool) -> Gap:
    return Gap.parse(code.gap(token), is_upstreams, is_first=not token)


def _sibling(draft: Draft) -> dict[int, int]:
    """A statement that is put in after a block lines up with the head of that block."""
    stable, first = draft.pairing.stable, draft.new.unit(draft.edit.added.start)
    head = stable.openers.get(draft.target.start - 1, 0) - 1
    is_statement = not (first.is_brace or first.is_directive or first.words[-1] == ":")
    if draft.target or not is_statement or not stable.unit(head).is_head:
        return {}
    while stable.unit(head - 1).is_head:
        head -= 1
    return {draft.new.width(draft.edit.added.start): stable.width(head)}


def _known_columns(pairing: Pairing, removed: range) -> dict[int, int]:
    """The stable indentation for each of upstream's, as the blocks around an edit show it."""
    old, stable = pairing.old, pairing.stable
    columns: dict[int, int] = {}
    near = pairing.around(removed, 200)
    for indexes in (range(near.start, removed.stop)[::-1], range(removed.stop, near.stop)):
        narrowest = 1 << 20
        for i in indexes:
            j, unit = pairing.partner.get(i), old.units[i]
            if unit.is_brace or unit.is_directive or not old.starts_line(i):
                continue
            if j is not None and stable.starts_line(j) and old.width(i) <= narrowest:
                columns.setdefault(old.width(i), stable.width(j))
            if i not in removed and (unit.words[-1] != ":" or not old.is_c):
                narrowest = min(narrowest, old.width(i))
    return columns
