"""Evidence from upstream's history that a flaw came after the stable tree was made.

    A --- B "Add store()" --- C --- the fix to store()        upstream
     \\
      stable

The tree has no trace of store(), and B wrote it without taking older code away. That lines cannot
be found is no evidence by itself: the same flaw may be here in other words, or in another language.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence

from backporter_api.errors import ExecutorError
from backporter_executor.assurance import thresholds
from backporter_executor.assurance.absence import Flaw, absent_flaws, was_replaced
from backporter_executor.assurance.presence import is_present
from backporter_executor.fixes.model import Change, Fix
from backporter_executor.git.queries import fixed_commits, query_or_empty
from backporter_executor.git.search import grep
from backporter_executor.git.store import Store
from backporter_executor.semantics.versions import code_changes
from backporter_executor.syntax.model import short_name
from backporter_executor.syntax.path_kinds import kind_of

_MAX_ORIGINS = 8  # each takes a walk through a file's history
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}")


def absence_evidence(store: Store, fix: Fix, changes: Sequence[Change], base: str) -> str | None:
    """Why the flaw seems newer than the commit `base`, in words for a person to confirm."""
    try:
        return _code_came_later(store, fix, changes, base) or _cause_is_absent(
            store, fix, changes, store.commit(base).tree
        )
    except ExecutorError:  # a clone that lacks a part of the history shows nothing
        return None


def _code_came_later(store: Store, fix: Fix, changes: Sequence[Change], base: str) -> str | None:
    upstream = fix.parent or (fix.commit if store.holds_commit(fix.commit) else "")
    tree = store.commit(base).tree
    flaws = absent_flaws(store, changes, tree) if upstream else []
    subjects = [(flaw.path, name) for flaw in flaws for name in flaw.subjects or [""]]
    if not 0 < len(subjects) <= _MAX_ORIGINS:
        return None
    origins = dict.fromkeys(_origin(store, upstream, *subject) for subject in subjects)
    if not all(origin and _only_adds(store, origin, base) for origin in origins):
        return None
    if any(_took_over(store, upstream, base, name) for _, name in subjects if name):
        return None
    dropped = list(_dropped_files(store, store.commit(upstream).tree, tree))
    if any(was_replaced(store, flaw, tree) or _has_forerunner(flaw, dropped) for flaw in flaws):
        return None
    subject = ", ".join(f"{name} in {path}" if name else path for path, name in subjects)
    return (
        f"The fix changes {subject}, which upstream added in {_named(store, [*origins])}. "
        "This tree has neither that history nor any trace of that code."
    )


def _origin(store: Store, upstream: str, path: str, function: str) -> str:
    """The commit that first had the function's name in the file, or else the file itself."""
    wanted = f"-S{short_name(function)}" if function else "--diff-filter=A"
    search = "log", "--format=%H", "--no-merges", "--no-renames", wanted, upstream, "--", path
    return query_or_empty(store, *search).rpartition("\n")[2]


def _only_adds(store: Store, origin: str, base: str) -> bool:
    """Whether `origin` is news to the stable tree, and is no move or rewrite of older code."""
    parents = store.commit(origin).parents
    # The first commit of a project, or of a shallow clone, seems to add everything.
    if not parents or not store.has(parents[0]) or store.git.is_ancestor(origin, base):
        return False
    report = query_or_empty(store, "diff-tree", "-r", "--numstat", "--no-renames", origin)
    rows = re.findall(r"^(\d+)\t(\d+)\t(.*)", report, re.MULTILINE)
    sizes = [(int(new), int(gone)) for new, gone, path in rows if kind_of(path) == "code"]
    added, removed = sum(new for new, _ in sizes), sum(gone for _, gone in sizes)
    return bool(added) and removed <= thresholds.CARVED_OUT_SHARE * added


def _took_over(store: Store, upstream: str, base: str, function: str) -> bool:
    """Whether a file that this tree has too gave up code of its own as it began to call it."""
    theirs, ours = store.commit(upstream).tree, store.commit(base).tree
    hits, is_cut = grep(store, theirs, [short_name(function)], whole_words=True)
    users = {x.path for x in hits if kind_of(x.path) == "code" and store.file_entry(ours, x.path)}
    if is_cut or len(users) > _MAX_ORIGINS:
        return True
    origins = (_origin(store, upstream, each, function) for each in sorted(users))
    return not all(origin and _only_adds(store, origin, base) for origin in origins)


def _dropped_files(store: Store, upstream_tree: str, tree: str) -> Iterator[str]:
    for path, (theirs, ours) in store.differences(upstream_tree, tree):
        if ours and not theirs and kind_of(path) == "code":
            yield path


def _has_forerunner(flaw: Flaw, dropped: Sequence[str]) -> bool:
    """A rewrite often comes in one commit, and the code that it replaces goes in another.

    So ask what upstream has dropped since: lib/parser.c may be the forerunner of src/parser.rs.
    """
    folder, name = posixpath.split(flaw.path)
    own = _words(" ".join([posixpath.splitext(name)[0], posixpath.basename(folder)]))
    own |= _words(" ".join(flaw.subjects))
    stems = (posixpath.splitext(posixpath.basename(path))[0] for path in dropped)
    return any(own & _words(stem) for stem in stems)


def _words(text: str) -> set[str]:
    """The start of each word, so that `parse` and `parser` are one."""
    return {word.lower()[:5] for word in _WORD.findall(text)}


def _named(store: Store, commits: Sequence[str]) -> str:
    return ", ".join(f'{oid[:12]} ("{store.commit(oid).subject}")' for oid in commits)


def _cause_is_absent(store: Store, fix: Fix, changes: Sequence[Change], tree: str) -> str | None:
    """The fix names the commits that brought the flaw, and the tree reads as it did before them."""
    causes = fixed_commits(store, fix.message)
    places = {change.upstream_path: change.path for change in code_changes(changes)}
    for cause in causes:
        commit = store.commit(cause)
        if len(commit.parents) != 1 or not store.has(commit.parents[0]):
            return None
        difference = store.diff(commit.tree, store.commit(commit.parents[0]).tree)
        undoing = [
            Change(path, places[path], places[path], *sides)
            for path, sides in difference.items()
            if path in places
        ]
        if not any(change.new for change in undoing) or not is_present(store, undoing, tree):
            return None
    if not causes:
        return None
    return f"The fix mends {_named(store, causes)}, and this tree has the code as it was before."
