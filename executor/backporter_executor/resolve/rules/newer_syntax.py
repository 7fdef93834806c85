"""A guard on all rules: syntax that upstream has taken up, and that no file of this tree has.

    upstream adds    if (parent instanceof Context context) {

If all of the stable tree casts by hand, its compiler is likely too old for that. The edit is marked
as a conflict again.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from backporter_executor.semantics.lookup import Lookup, NameProblem, added_items
from backporter_executor.semantics.versions import StableVersions


class _Feature(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    pattern: str  # for Git to match on lines, and for Python on tokens with spaces between them


_WORD = "[A-Za-z0-9_]+"
_FEATURES = (
    _Feature("a pattern after instanceof", ("java",), f" instanceof +{_WORD} +[a-z]{_WORD} *[)&]"),
    _Feature("a case with an arrow", ("java",), "^[ \t]*case [^:]* -> "),
    _Feature("a lambda", ("java",), r"[(,=] *(\([A-Za-z, ]*\)|[a-z][A-Za-z]*) -> "),
    _Feature("var", ("java",), f"^[ \t]*var {_WORD} = "),
    _Feature("?->", ("php",), r"\?->"),
    _Feature("??", ("php",), r" \?\?=? "),
    _Feature("match", ("php",), r"(=|return) match *\("),
    _Feature("an arrow function", ("php",), r"[(,= ]fn *\(.*=>"),
    _Feature(":=", ("py",), " := "),
    _Feature("an f-string", ("py",), "[ (]f[\"']"),
    _Feature("&.", ("rb",), r"&\. ?[a-z]"),
    _Feature("?.", ("js", "ts"), r"\?\. ?[a-z]"),
    _Feature("an arrow function", ("js",), " => "),
    _Feature("let with else", ("rs",), "^[ \t]*let [A-Z][^=]*= [^{]* else"),
)


def find(lookup: Lookup, stable: StableVersions) -> Iterator[NameProblem]:
    suffix = stable.path.rpartition(".")[2]
    if not lookup.upstream_tree:
        return
    for feature in (each for each in _FEATURES if suffix in each.suffixes):
        uses = (item for _, _, item in added_items(stable) if _has(feature, item.words))
        if (use := next(uses, None)) and _is_only_upstreams(lookup, feature):
            yield NameProblem(feature.name, use.line, "is syntax that no file of this tree has yet")


def _has(feature: _Feature, words: tuple[str, ...]) -> bool:
    """What a string holds is no syntax."""
    code = " ".join(re.sub(r"(?s)(?<=[\"']).+", "", word) for word in words)
    return bool(re.search(feature.pattern, code))


def _is_only_upstreams(lookup: Lookup, feature: _Feature) -> bool:
    def uses(tree: str) -> bool:
        globs = (f"*.{suffix}" for suffix in feature.suffixes)
        search = "grep", "-q", "-I", "-E", "-e", feature.pattern, tree, "--", *globs
        settings = {"GIT_LITERAL_PATHSPECS": "0"}
        return not lookup.store.git.run(*search, env=settings, ok=(0, 1)).status

    return not uses(lookup.before_tree) and uses(lookup.upstream_tree or lookup.store.empty_tree)
