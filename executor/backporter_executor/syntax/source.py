"""One file, parsed as far as it is asked about."""

import codecs
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

from backporter_executor.syntax import c_outline, c_pieces, c_tokens, lines
from backporter_executor.syntax.languages import Language, language_of
from backporter_executor.syntax.model import Function, Outline, Statement, Token
from backporter_executor.syntax.python import PythonFile

MAX_SOURCE_BYTES = 4 << 20  # callers leave larger files alone: tokens take 50 times the space
_MARGIN = 8  # top-level pieces that an excerpt keeps on each side

_Spans = tuple[tuple[int, int], ...]


class Source:
    """No content is an error. Python that does not parse has its statements read as lines.

    An excerpt has the tokens, statements and functions of some top-level pieces of a C or C++ file,
    with their true lines and offsets. Its `data` and `names` are still those of the whole file.
    """

    def __init__(
        self, path: str, data: bytes, spans: _Spans | None = None, whole: "Source | None" = None
    ) -> None:
        self.path = path
        self.data = data
        self.language: Language = language_of(path, data)
        self.whole = whole or self
        self._start = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
        self._spans = ((0, len(data)),) if spans is None else spans
        self._excerpts: dict[_Spans, Source] = {}
        self._excerpted_bytes = 0

    @property
    def is_c_family(self) -> bool:
        return self.language in ("c", "cpp")

    @cached_property
    def tokens_and_comments(self) -> list[Token]:
        if self.language == "python":
            return PythonFile(self.data).tokens()
        if self.language == "lines":
            return lines.tokenize(self.path, self._text, self._start)
        text, tokens, line, counted = self.whole._text, [], 1, 0
        for start, end in self._spans:
            line, counted = line + text.count("\n", counted, start), start
            tokens += c_tokens.tokenize(text, max(start, self._start), end, line)
        return tokens

    @cached_property
    def tokens(self) -> list[Token]:
        return [token for token in self.tokens_and_comments if token.kind != "comment"]

    @cached_property
    def comments(self) -> list[Token]:
        return [token for token in self.tokens_and_comments if token.kind == "comment"]

    @cached_property
    def names(self) -> frozenset[str]:
        if self.whole is not self:
            return self.whole.names
        if self.is_c_family:
            return c_pieces.names(self._text, self._start)
        return frozenset(token.text for token in self.tokens_and_comments if token.kind == "name")

    @property
    def statements(self) -> list[Statement]:
        return self._outline.statements

    @property
    def functions(self) -> list[Function]:
        return self._outline.functions

    @property
    def is_broken(self) -> bool:
        """Whether it is Python that does not parse."""
        return self.language == "python" and self._python_outline is None

    def function_at(self, line: int) -> Function | None:
        """The innermost function that holds `line`."""
        around = (f for f in reversed(self.functions) if f.start_line <= line <= f.end_line)
        return next(around, None)

    def about(self, word: str) -> "Source":
        """As much of the whole file as holds every use of `word`."""
        whole, exact = self.whole, re.escape(word)
        pattern = rf"{exact}(?<!\w{exact})(?!\w)" if word.isidentifier() else exact
        return whole._holding(each.start() for each in re.finditer(pattern, whole._text, re.ASCII))

    def around(self, line: int) -> "Source":
        """As much of the whole file as holds the definition at `line`."""
        rest = self.data.split(b"\n", max(line - 1, 0))[-1]
        return self.whole._holding(iter([min(len(self.data) - len(rest), len(self.data) - 1)]))

    def _holding(self, offsets: Iterator[int]) -> "Source":
        if not self.is_c_family:
            return self
        pieces = sorted({bisect_right(self._cuts, offset) for offset in offsets})
        return self._excerpt(tuple((self._cuts[n - 1], self._cuts[n]) for n in pieces))

    def _excerpt(self, spans: _Spans) -> "Source":
        """The whole file serves once that is parsed, or excerpts have cost half as much."""
        if spans not in self._excerpts:
            self._excerpted_bytes += sum(end - start for start, end in spans)
            if "_outline" in vars(self) or 2 * self._excerpted_bytes > len(self.data):
                return self
            self._excerpts[spans] = Source(self.path, self.data, spans, self)
        return self._excerpts[spans]

    @cached_property
    def _text(self) -> str:
        return self.data.decode("latin-1")

    @cached_property
    def _cuts(self) -> list[int]:
        return sorted({*c_pieces.cuts(self._text), len(self.data)})

    @cached_property
    def _outline(self) -> Outline:
        if self.is_c_family:
            return c_outline.outline(self.whole._text, self.tokens_and_comments)
        return self._python_outline or lines.outline(self.path, self._text, self._start)

    @cached_property
    def _python_outline(self) -> Outline | None:
        return PythonFile(self.data).outline() if self.language == "python" else None


@lru_cache(maxsize=16)
def parse(path: str, data: bytes) -> Source:
    """`path` only chooses the language. Give every version of a file the same, to share work."""
    return Source(path, data)


def excerpts(versions: Sequence[Source]) -> list[Source]:
    """Versions of a file without the start and the end that they all share, but for a margin."""
    wholes = [each.whole for each in versions]
    if not all(each.is_c_family for each in wholes):
        return wholes
    head = _shared([each.data for each in wholes])
    tail = _shared([each.data[head:][::-1] for each in wholes])
    starts = set.intersection(*({n for n in each._cuts if n <= head} for each in wholes))
    rests = [{len(each.data) - n for n in each._cuts} for each in wholes]
    ends = {n for n in set.intersection(*rests) if n <= tail}
    start, rest = (sorted(cuts)[max(len(cuts) - 1 - _MARGIN, 0)] for cuts in (starts, ends))
    if 4 * (start + rest) < len(wholes[0].data):
        return wholes
    spans = (((start, len(each.data) - rest),) for each in wholes)
    return [
        each._excerpts.setdefault(span, Source(each.path, each.data, span, each))
        for each, span in zip(wholes, spans, strict=True)
    ]


def _shared(texts: Sequence[bytes]) -> int:
    """The length of the start that all have."""
    first, last = min(texts), max(texts)
    return bisect_left(range(len(first)), True, key=lambda n: first[: n + 1] != last[: n + 1])
