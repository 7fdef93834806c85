"""One file, parsed as far as it is asked about.

    source = parse("xmlparse.c", data)
    source.function_at(120)                   # parses all of it
    source.excerpt_at_line(120).functions     # parses only the definition at that line

Parsing a big file is slow, and a fix touches little of it. So, where its language allows, only
excerpts are read: a few top-level pieces, with their true lines and offsets.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import islice

from backporter_executor.base.sequences import common_ends
from backporter_executor.syntax.language import File, Language, Reading, Spans
from backporter_executor.syntax.lines import MinifiedReading
from backporter_executor.syntax.minified import has_huge_line
from backporter_executor.syntax.model import Function, Statement, Token
from backporter_executor.syntax.registry import language_of
from backporter_executor.syntax.tables import rows_apart_from, shared_rows

MAX_SOURCE_BYTES = 4 << 20  # callers leave larger files alone: tokens take 50 times the space
_MARGIN = 8  # top-level pieces that an excerpt keeps on each side of what differs


class Source:
    """No content is an error. An excerpt's `data` and `mentions` are still the whole file's."""

    def __init__(self, language: Language, reading: Reading, whole: "Source | None" = None) -> None:
        self.language, self.reading, self._whole = language, reading, whole
        self.path, self.data = reading.file.path, reading.file.data
        self._excerpts: dict[Spans, Source] = {}
        self._excerpted_bytes = 0

    @classmethod
    def of(cls, path: str, data: bytes, language: Language | None = None) -> "Source":
        language, file = language or language_of(path, data), File(path, data)
        return cls(language, MinifiedReading(file) if has_huge_line(data) else language.read(file))

    @property
    def whole(self) -> "Source":
        """The file that this is an excerpt of, or else itself."""
        return self._whole or self

    @property
    def tokens_and_comments(self) -> list[Token]:
        return self.reading.tokens_and_comments

    @property
    def tokens(self) -> list[Token]:
        return self.reading.tokens

    @cached_property
    def comments(self) -> list[Token]:
        return [token for token in self.tokens_and_comments if token.kind == "comment"]

    @property
    def statements(self) -> list[Statement]:
        return self.reading.outline.statements

    @property
    def functions(self) -> list[Function]:
        return self.reading.outline.functions

    def mentions(self, name: str) -> bool:
        """Whether the whole file has `name` outside its comments and strings."""
        return self.reading.mentions(name)

    def without_tests(self) -> "Source":
        """With spaces in place of its inline tests, so that all else keeps its line."""
        if not (self.language.has_inline_tests and self.reading.inline_tests):
            return self
        data = bytearray(self.data)
        for test in self.reading.inline_tests:
            data[test.start : test.stop] = re.sub(rb"[^\r\n]", b" ", data[test.start : test.stop])
        return parse(self.path, bytes(data))

    def only_tests(self) -> bytes:
        return b"\n".join(self.data[test.start : test.stop] for test in self.reading.inline_tests)

    def function_at(self, line: int) -> Function | None:
        """The innermost function that holds `line`."""
        around = (f for f in reversed(self.functions) if f.start_line <= line <= f.end_line)
        return next(around, None)

    def excerpt_mentioning(self, word: str) -> "Source":
        """As much of the whole file as holds every use of `word`."""
        exact, text = re.escape(word), self.reading.file.text
        pattern = rf"{exact}(?<!\w{exact})(?!\w)" if word.isidentifier() else exact
        return self.whole._holding(each.start() for each in re.finditer(pattern, text, re.ASCII))

    def excerpt_at_line(self, line: int) -> "Source":
        """As much of the whole file as holds the definition at `line`."""
        rest = self.data.split(b"\n", max(line - 1, 0))[-1]
        return self.whole._holding([min(len(self.data) - len(rest), len(self.data) - 1)])

    def _holding(self, offsets: Iterable[int]) -> "Source":
        """The pieces that hold `offsets`.

        Once excerpts have cost half as much as a full parse, or that parse has been made anyway,
        the whole file is given instead.
        """
        is_parsed = "outline" in vars(self.reading)
        if not self.language.can_be_cut or (is_parsed and not self._excerpts):
            return self
        bounds = [*self._cuts, len(self.data)]
        places, text = list(offsets), self.reading.file.text
        numbers = sorted({bisect_right(self._cuts, offset) for offset in places})
        spans = tuple(
            span
            for piece in (range(bounds[n - 1], bounds[n]) for n in numbers)
            for span in _without(piece, list(rows_apart_from(self.language, text, piece, places)))
        )
        if spans not in self._excerpts:
            self._excerpted_bytes += sum(end - start for start, end in spans)
            if is_parsed or 2 * self._excerpted_bytes > len(self.data):
                return self
        return self._excerpt(spans)

    def _excerpt(self, spans: Spans) -> "Source":
        if spans not in self._excerpts:
            self._excerpts[spans] = Source(self.language, self.reading.excerpt(spans), self)
        return self._excerpts[spans]

    @cached_property
    def _cuts(self) -> list[int]:
        return self.language.cuts(self.reading.file.text)

    def _has_cut(self, offset: int) -> bool:
        return bisect_left(self._cuts, offset) != bisect_right(self._cuts, offset)


@lru_cache(maxsize=16)
def parse(path: str, data: bytes) -> Source:
    """`path` only chooses the language. Give every version of a file the same, to share work."""
    return Source.of(path, data)


def excerpts(versions: Sequence[Source]) -> list[Source]:
    """Versions of a file less the start, the end and the table rows that they all share."""
    wholes = [each.whole for each in versions]
    if not all(each.language.can_be_cut for each in wholes):
        return wholes
    _share_cuts(wholes)
    head, tail = common_ends(*(each.data for each in wholes))
    cuts, size = wholes[0]._cuts, len(wholes[0].data)
    before = reversed(cuts[: bisect_right(cuts, head)])
    starts = (n for n in before if all(each._has_cut(n) for each in wholes))
    after = (size - n for n in cuts[bisect_left(cuts, size - tail) :])
    rests = (n for n in after if all(each._has_cut(len(each.data) - n) for each in wholes))
    start, rest = (next(islice(shared, _MARGIN, None), 0) for shared in (starts, rests))
    texts = [each.reading.file.text for each in wholes]
    bounds = [range(start, len(text) - rest) for text in texts]
    skipped = shared_rows(wholes[0].language, texts, bounds)
    saved = start + rest + sum(map(len, skipped[0]))
    if 4 * saved < size:  # saving under a quarter is not worth a second reading later
        return wholes
    return [
        each._excerpt(_without(span, rows))
        for each, span, rows in zip(wholes, bounds, skipped, strict=True)
    ]


def _without(span: range, holes: Sequence[range]) -> Spans:
    starts = span.start, *(hole.stop for hole in holes)
    ends = *(hole.start for hole in holes), span.stop
    return tuple(zip(starts, ends, strict=True))


def _share_cuts(wholes: Sequence[Source]) -> None:
    """One version is read through, and the others only where they differ from it."""
    model = next((each for each in wholes if "_cuts" in vars(each)), wholes[0])
    like = model.reading.file.text, model._cuts
    for each in wholes:
        if "_cuts" not in vars(each):
            each._cuts = each.language.cuts(each.reading.file.text, like)
