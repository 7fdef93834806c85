"""One file, parsed as far as it is asked about."""

import codecs
from functools import cached_property, lru_cache

from backporter_executor.syntax import c_outline, c_tokens, lines
from backporter_executor.syntax.languages import Language, language_of
from backporter_executor.syntax.model import Function, Outline, Statement, Token
from backporter_executor.syntax.python import PythonFile

MAX_SOURCE_BYTES = 4 << 20  # callers leave larger files alone: tokens take 50 times the space


class Source:
    """No content is an error. Python that does not parse has its statements read as lines."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.data = data
        self.language: Language = language_of(path, data)
        self._start = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0

    @cached_property
    def tokens_and_comments(self) -> list[Token]:
        if self.language == "python":
            return PythonFile(self.data).tokens()
        if self.language == "lines":
            return lines.tokenize(self.path, self.data.decode("latin-1"), self._start)
        return c_tokens.tokenize(self.data.decode("latin-1"), self._start)

    @cached_property
    def tokens(self) -> list[Token]:
        return [token for token in self.tokens_and_comments if token.kind != "comment"]

    @cached_property
    def comments(self) -> list[Token]:
        return [token for token in self.tokens_and_comments if token.kind == "comment"]

    @cached_property
    def names(self) -> frozenset[str]:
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

    @cached_property
    def _outline(self) -> Outline:
        text = self.data.decode("latin-1")
        if self.language in ("c", "cpp"):
            return c_outline.outline(text, self.tokens_and_comments)
        return self._python_outline or lines.outline(self.path, text, self._start)

    @cached_property
    def _python_outline(self) -> Outline | None:
        return PythonFile(self.data).outline() if self.language == "python" else None


@lru_cache(maxsize=16)
def parse(path: str, data: bytes) -> Source:
    """`path` only chooses the language. Give every version of a file the same, to share work."""
    return Source(path, data)
