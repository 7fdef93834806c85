"""Syntax that an older compiler or interpreter of its language does not have."""

from typing import NamedTuple


class Feature(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    pattern: str  # for Git to match on lines, and for Python on tokens with spaces between them


_WORD = "[A-Za-z0-9_]+"
FEATURES = (
    Feature("a pattern after instanceof", ("java",), f" instanceof +{_WORD} +[a-z]{_WORD} *[)&]"),
    Feature("a case with an arrow", ("java",), "^[ \t]*case [^:]* -> "),
    Feature("a lambda", ("java",), r"[(,=] *(\([A-Za-z, ]*\)|[a-z][A-Za-z]*) -> "),
    Feature("var", ("java",), f"^[ \t]*var {_WORD} = "),
    Feature("?->", ("php",), r"\?->"),
    Feature("??", ("php",), r" \?\?=? "),
    Feature("match", ("php",), r"(=|return) match *\("),
    Feature("an arrow function", ("php",), r"[(,= ]fn *\(.*=>"),
    Feature(":=", ("py",), " := "),
    Feature("an f-string", ("py",), "[ (]f[\"']"),
    Feature("&.", ("rb",), r"&\. ?[a-z]"),
    Feature("?.", ("js", "ts"), r"\?\. ?[a-z]"),
    Feature("an arrow function", ("js",), " => "),
    Feature("let with else", ("rs",), "^[ \t]*let [A-Z][^=]*= [^{]* else"),
)
