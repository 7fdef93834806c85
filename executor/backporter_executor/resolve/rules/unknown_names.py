"""A guard on every merge: code that uses a name which the stable tree lacks is not settled.

    upstream adds    if (!is_valid(p)) return;

If only upstream has is_valid(), these lines are marked as a conflict again, with that name as the
reason. So is a call that the stable tree's function does not take.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from backporter_executor.base.textfile import TextFile
from backporter_executor.fixes.model import Change
from backporter_executor.git.objects import Entry
from backporter_executor.git.search import Hit, grep
from backporter_executor.git.store import Store
from backporter_executor.resolve.files.tasks import FileTask
from backporter_executor.resolve.lines.file_merge import Merged, conflict_of, marker_size_for
from backporter_executor.resolve.lines.reopening import reopened
from backporter_executor.resolve.lines.saved_form import SavedForm
from backporter_executor.semantics.definitions import setting_at
from backporter_executor.semantics.lookup import Lookup, NameProblem, added_items
from backporter_executor.semantics.names import declared_otherwise, lacking_names
from backporter_executor.semantics.versions import (
    StableVersions,
    UnreadableError,
    UpstreamVersions,
    read_source,
)
from backporter_executor.syntax.path_kinds import kind_of
from backporter_executor.syntax.source import Source

_NAMED = 5  # missing names in a conflict's one-line reason


def find(
    store: Store,
    changes: Sequence[Change],
    trees: tuple[str, str],
    upstream_tree: str | None,
    *,
    is_clean: bool = False,
) -> Iterator[tuple[str, list[NameProblem]]]:
    """Each file that uses such names after the fix and did not before, with the uses.

    Where Git alone has merged the fix, only what cannot build counts.
    """
    files = list(_files(store, changes, *trees))
    lookup = Lookup(store, *trees, files, upstream_tree)
    for file in files:
        lacks = lacking_names(lookup, file)
        lacks = [*_surely_fatal(lookup, file, lacks)] if is_clean else _doubts(lookup, file, lacks)
        if lacks:
            yield file.path, lacks


def _doubts(lookup: Lookup, file: StableVersions, lacks: list[NameProblem]) -> list[NameProblem]:
    from backporter_executor.resolve.rules import newer_syntax

    # A name that is new to upstream too comes from a library, and proves no drift.
    known = _known_upstream(lookup.store, lookup.upstream_tree, file, {e.name for e in lacks})
    lacks = [lack for lack in lacks if lack.name in known]
    return lacks or _misfits(lookup, file) or list(newer_syntax.find(lookup, file))


def _surely_fatal(
    lookup: Lookup, file: StableVersions, lacks: Sequence[NameProblem]
) -> Iterator[NameProblem]:
    """The names of upstream's own making, in code that is built. A library may have any other."""

    def is_upstreams(name: str) -> bool:
        if not name.isidentifier():  # a header or a module
            return bool(lookup.upstream_tree)
        statements = (s for each in file.upstreams for s in each.old.statements if name in s.words)
        declared = (each.name for statement in statements for each in statement.declares)
        return name in declared or bool(lookup.defined_upstream(name))

    # Past an #if that is off here, any other may be off as well.
    has_dead_code = any(_is_a_switch(file, lack) for lack in lacks)
    for lack in lacks:
        may_be_dead = has_dead_code and setting_at(file.after, lack.line)
        if not (may_be_dead or _is_a_switch(file, lack)) and is_upstreams(lack.name):
            yield lack


def _is_a_switch(file: StableVersions, lack: NameProblem) -> bool:
    """Whether the name is only asked about, by an #if."""
    items = (item for _, _, item in added_items(file) if item.line == lack.line)
    return any(item.is_directive and item.words[1].startswith(("if", "el")) for item in items)


def _misfits(lookup: Lookup, file: StableVersions) -> list[NameProblem]:
    """Calls with the wrong arguments. One in another file is shown where this file has its name."""
    found = []
    for source, problem in declared_otherwise(lookup, file):
        if source.path != file.path:
            lines = (item.line for _, _, item in added_items(file) if problem.name in item.words)
            reason = f"{problem.reason} ({source.path}, line {problem.line})"
            problem = NameProblem(problem.name, next(lines, 1), reason)
        found.append(problem)
    return found


def _known_upstream(
    store: Store, tree: str | None, file: StableVersions, names: set[str]
) -> set[str]:
    """Those of `names` that upstream had before the fix, as far as its tree or the patch shows."""
    known = {name for name in names if any(each.old.mentions(name) for each in file.upstreams)}
    known |= {name for name in names if "/" in name and name[0] != '"'}  # modules of its own
    if tree and (rest := names - known):
        words = [name.strip('"') for name in rest]
        hits = grep(store, tree, words, whole_words=True, limit=1 << 20)[0]
        known |= {name for name in rest if any(_has_in_code(hit, name) for hit in hits)}
    return known


def _has_in_code(hit: Hit, name: str) -> bool:
    """A word in a string or a manual is no use of it. A header is named in quotes, though."""
    if not name.isidentifier():
        return name.strip('"') in hit.text
    line = Source.of(hit.path, hit.text.encode(errors="replace") + b"\n")
    is_comment = hit.text.lstrip().startswith("* ")  # in the middle of a long one
    return (
        name in hit.text and not is_comment and kind_of(hit.path) == "code" and line.mentions(name)
    )


def reopen(
    store: Store, task: FileTask, result: Entry | None, lacks: Sequence[NameProblem]
) -> Merged:
    """The file `result` with a conflict at each edit that uses such a name."""
    assert result
    entries = task.stable, result, task.new
    files = [TextFile.parse(store.read(each.oid) if each else b"") for each in entries]
    form = SavedForm.of(files[1])
    stable, lines, upstream = (form.lines(each, form) for each in files)
    numbers = {min(max(lack.line, 1), len(lines)) for lack in lacks}
    pieces = reopened(stable, lines, upstream, [range(n - 1, n) for n in numbers])
    size = marker_size_for(pieces)
    reason = "; ".join(f"{lack.name} {lack.reason}" for lack in lacks[:_NAMED])
    conflict = replace(conflict_of(task, "content"), marker_size=size, reason=reason)
    return Merged(replace(result, oid=store.write_blob(form.write(pieces, size))), conflict)


def _files(
    store: Store, changes: Sequence[Change], before: str, after: str
) -> Iterator[StableVersions]:
    for path, change in {change.new_path: change for change in changes}.items():
        entries = store.entry(before, change.path), store.entry(after, path)
        try:
            if entries[0] != entries[1]:
                upstreams = tuple(
                    UpstreamVersions.read(store, c) for c in changes if c.new_path == path
                )
                sources = [read_source(store, path, entry) for entry in entries]
                yield StableVersions.narrowed(sources[0], sources[1], upstreams)
        except UnreadableError:
            continue
