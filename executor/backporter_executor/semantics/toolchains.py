"""A library function may be newer than the compiler that the stable tree promises to build with.

iter::repeat_n(0, n)       the fix; nothing in the stable tree calls this yet
rust-version = "1.83"      upstream's Cargo.toml
rust-version = "1.71"      the stable one
"""

import posixpath
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from backporter_executor.semantics.definitions import Tree
from backporter_executor.semantics.lookup import FROM_A_LIBRARY, Lookup, NameProblem
from backporter_executor.semantics.phrases import calls_in
from backporter_executor.semantics.uses import imported_names, new_uses
from backporter_executor.semantics.versions import StableVersions

# By a source file's suffix: the file that names the oldest compiler, and its line.
_PROMISES = {
    ".go": ("go.mod", re.compile(rb"(?m)^go (\d+)\.(\d+)")),
    ".rs": ("Cargo.toml", re.compile(rb'(?m)^rust-version *= *"(\d+)\.(\d+)')),
}
_GO_WITH_VARIABLES_PER_TURN = (1, 22)


def newer_than_toolchain(lookup: Lookup, stable: StableVersions) -> Iterator[NameProblem]:
    ours = _oldest_compiler(lookup.result, stable.path)
    if not ours or ours >= _oldest_compiler(lookup.upstream, lookup.upstream_path(stable.path)):
        return
    modules = imported_names(stable.after)
    for _, _, item, use in new_uses(stable):
        if use.owner in modules and _is_new_to_tree(lookup, stable, use.name):
            yield NameProblem(use.name, item.line, FROM_A_LIBRARY)


def taken_up_since(lookup: Lookup, stable: StableVersions) -> Iterator[NameProblem]:
    """A global function that upstream had come to use, and that no stable file has.

    PHP's `str_contains` is one. No import shows where it is from, and C has its own such check.
    """
    language = stable.after.language
    for key, index, item, use in new_uses(stable) if language.has_named_imports else ():
        is_global = not use.owner and stable.bodies[key].declaration(index, use.name) is None
        is_called = any(each.name == use.name for each in calls_in(language, item.words))
        if not (is_global and is_called) or language.is_standard_name(use.name):
            continue
        is_imported = use.name in imported_names(stable.after)
        is_new = not is_imported and _is_new_to_tree(lookup, stable, use.name)
        if is_new and lookup.upstream_users(use.name):
            yield NameProblem(use.name, item.line, FROM_A_LIBRARY)


def _is_new_to_tree(lookup: Lookup, stable: StableVersions, name: str) -> bool:
    """Whether no stable file had the name, and the fix does not define it either."""
    return not (
        stable.before.mentions(name)
        or any(lookup.result.defined_in(each.path, name) for each in lookup.stables)
        or lookup.is_mentioned(name)
    )


def shares_loop_variables_only_here(lookup: Lookup, stable: StableVersions) -> bool:
    ours = _oldest_compiler(lookup.result, stable.path) if stable.path.endswith(".go") else ()
    theirs = ours and _oldest_compiler(lookup.upstream, lookup.upstream_path(stable.path))
    return ours < _GO_WITH_VARIABLES_PER_TURN <= theirs


def _oldest_compiler(tree: Tree, path: str) -> tuple[int, ...]:
    """What the nearest such file above `path` says. Empty if none does."""
    promise = _PROMISES.get(posixpath.splitext(path)[1])
    for folder in PurePosixPath(path).parents if promise else ():
        if promise and (found := promise[1].search(tree.content(str(folder / promise[0])))):
            return tuple(map(int, found.groups()))
    return ()
