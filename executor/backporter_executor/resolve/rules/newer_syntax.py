"""A guard on all rules: syntax that upstream has taken up, and that no file of this tree has.

    upstream adds    if (parent instanceof Context context) {

If all of the stable tree casts by hand, its compiler is likely too old for that. The edit is marked
as a conflict again.
"""

import re
from collections.abc import Iterator

from backporter_executor.semantics.lookup import Lookup, NameProblem, added_items
from backporter_executor.semantics.versions import StableVersions
from backporter_executor.syntax.newer_features import FEATURES, Feature


def find(lookup: Lookup, stable: StableVersions) -> Iterator[NameProblem]:
    suffix = stable.path.rpartition(".")[2]
    if not lookup.upstream_tree:
        return
    for feature in (each for each in FEATURES if suffix in each.suffixes):
        uses = (item for _, _, item in added_items(stable) if _has(feature, item.words))
        if (use := next(uses, None)) and _is_only_upstreams(lookup, feature):
            yield NameProblem(feature.name, use.line, "is syntax that no file of this tree has yet")


def _has(feature: Feature, words: tuple[str, ...]) -> bool:
    """What a string holds is no syntax."""
    code = " ".join(re.sub(r"(?s)(?<=[\"']).+", "", word) for word in words)
    return bool(re.search(feature.pattern, code))


def _is_only_upstreams(lookup: Lookup, feature: Feature) -> bool:
    def uses(tree: str) -> bool:
        globs = (f"*.{suffix}" for suffix in feature.suffixes)
        search = "grep", "-q", "-I", "-E", "-e", feature.pattern, tree, "--", *globs
        settings = {"GIT_LITERAL_PATHSPECS": "0"}
        return not lookup.store.git.run(*search, env=settings, ok=(0, 1)).status

    return not uses(lookup.before_tree) and uses(lookup.upstream_tree or lookup.store.empty_tree)
