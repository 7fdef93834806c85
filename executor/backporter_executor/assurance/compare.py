"""Whether a backport is upstream's edit to the code, in the same place, and nothing else.

    upstream    old  ->  new       the fix
    stable      before  ->  after  the backport

Upstream's edit is made afresh on `before`, and `after` must equal that. Whatever keeps this from
being shown is a finding.
"""

import posixpath
from collections.abc import Iterator, Sequence

from backporter_executor.assurance.doubts.copies import unfixed_copies
from backporter_executor.assurance.doubts.disguises import disguises
from backporter_executor.assurance.doubts.names import missing_names, missing_names_in_tests
from backporter_executor.assurance.doubts.placement import has_code_in_comments
from backporter_executor.assurance.older_names import surviving_files
from backporter_executor.assurance.reliance.checks import reliance_doubts
from backporter_executor.assurance.remarks import inline_test_remarks, remarks
from backporter_executor.assurance.replay.edits import judge_edits
from backporter_executor.assurance.replay.joining import joined
from backporter_executor.base.findings import Finding, in_reading_order
from backporter_executor.fixes.model import Change
from backporter_executor.git.objects import Entry
from backporter_executor.git.store import Store
from backporter_executor.semantics.divergence import Divergence
from backporter_executor.semantics.lookup import Lookup
from backporter_executor.semantics.purposes import judged_changes, outside_product
from backporter_executor.semantics.versions import (
    StableVersions,
    UnreadableError,
    UpstreamVersions,
    changes_only_inline_tests,
    read_source,
)
from backporter_executor.syntax.path_kinds import kind_of

_DOUBTS = (
    "UNSURE_PLACE",
    "USED_OTHERWISE",
    "HELD_OTHERWISE",
    "EXIT_DIFFERS",
    "OTHER_CONDITION",
    "TIED_CODE_DIFFERS",
)


def compare(
    store: Store,
    changes: Sequence[Change],
    before_tree: str,
    after_tree: str,
    upstream_tree: str | None = None,
) -> list[Finding]:
    """The findings for one fix. With none that is about code, the backport is equivalent.

    `upstream_tree` is upstream's whole tree before the fix. A patch file has none.
    """
    trees = _Trees(store, before_tree, after_tree)
    code = judged_changes(store, changes, after_tree)
    findings = [finding for change in code for finding in trees.file_findings(change)]
    findings += surviving_files(store, code, before_tree)
    for change in (change for change in changes if change not in code):
        findings += remarks(store, change, *trees.entries(change.path, change.new_path))
    named = {path for change in changes for path in (change.path, change.new_path)}
    others = [path for path in store.diff(before_tree, after_tree) if path not in named]
    for path in others:
        findings += trees.other_file_findings(path)
    others = [path for path in others if kind_of(path) in ("code", "test")]

    stables, of_reading = trees.read(code, others)
    findings += of_reading
    findings += [
        found for stable in stables for each in stable.upstreams for found in _unsure(each)
    ]
    findings += [found for stable in stables for found in disguises(stable)]
    lookup = Lookup(store, before_tree, after_tree, stables, upstream_tree)
    parts = [*judge_edits(stables), *missing_names(lookup)]
    findings += reliance_doubts(lookup, [*findings, *(each.finding for each in parts)])
    findings += joined(parts)
    tests = [each for each in changes if each not in code and kind_of(each.new_path) == "test"]
    findings += missing_names_in_tests(lookup, trees.read(tests, ())[0])
    findings += unfixed_copies(lookup.divergence, stables)
    findings = _eased(store, after_tree, findings)
    return in_reading_order(sorted(findings, key=lambda each: (each.path, each.line, each.message)))


def copy_findings(
    store: Store, changes: Sequence[Change], tree: str, upstream_tree: str | None
) -> list[Finding]:
    """For a tree that has the fix already: the copies of the flawed code that it has besides."""
    stables, _ = _Trees(store, tree, tree).read(judged_changes(store, changes, tree), ())
    return unfixed_copies(
        Divergence(store, tree, upstream_tree, [x.path for x in stables]), stables
    )


def _eased(store: Store, tree: str, findings: Sequence[Finding]) -> list[Finding]:
    """A fix with no code must have its tests and docs, but a doubt about them only informs."""
    spared = outside_product(store, tree, {each.path for each in findings if each.code in _DOUBTS})
    return [
        Finding(
            "TESTS_DIFFER" if kind_of(x.path) == "test" else "DOCS_DIFFER",
            x.path,
            x.message,
            x.line,
            about_code=False,
        )
        if x.code in _DOUBTS and x.path in spared
        else x
        for x in findings
    ]


def _unsure(upstream: UpstreamVersions) -> Iterator[Finding]:
    """Doubts about where a patch's hunks were laid on the stable tree."""
    change = upstream.change
    theirs = change.upstream_path
    # Backends have like code under like names, and only the hunks are there to compare.
    if upstream.is_partial and posixpath.basename(theirs) != posixpath.basename(change.path):
        message = f"only the lines of the hunks show that this is upstream's {theirs}"
        yield Finding("UNSURE_PLACE", change.new_path, message)
    if has_code_in_comments(upstream):
        yield Finding("UNSURE_PLACE", change.new_path, "the patch changes code in a comment")


class _Trees:
    def __init__(self, store: Store, before: str, after: str) -> None:
        self.store, self.before, self.after = store, before, after

    def entries(self, path: str, new_path: str) -> tuple[Entry | None, Entry | None]:
        before = self.store.file_entry(self.before, path)
        return before, self.store.file_entry(self.after, new_path)

    def read(
        self, changes: Sequence[Change], others: Sequence[str]
    ) -> tuple[list[StableVersions], list[Finding]]:
        stables, findings = [], []
        with_tests = changes_only_inline_tests(self.store, changes)
        paths = {path: path for path in others} | {each.new_path: each.path for each in changes}
        for new_path, path in paths.items():
            own = [change for change in changes if change.new_path == new_path]
            entries = self.entries(path, new_path)
            try:
                theirs = tuple(UpstreamVersions.read(self.store, change) for change in own)
                before, after = (read_source(self.store, new_path, entry) for entry in entries)
            except UnreadableError as reason:
                # A patch's sides are made from the stable file, so they always equal it.
                whole = [_contents(x.old, x.new) for x in own if x.known_lines is None]
                if len(own) != 1 or whole != [_contents(*entries)]:
                    message = f"this file cannot be compared with upstream's: {reason}"
                    findings.append(Finding("NOT_JUDGED", new_path, message))
                continue
            language = after.language
            is_new_syntax = any(each.new.reading.errors and not each.is_partial for each in theirs)
            if not is_new_syntax and language.stops_compiling(before.reading, after.reading):
                message = f"it is no longer valid {language.name}"
                findings.append(Finding("BROKEN_SYNTAX", new_path, message))
                continue
            if theirs and language.has_inline_tests and not with_tests:
                findings += inline_test_remarks(theirs[0], before, after)
                theirs = tuple(each.without_tests() for each in theirs)
                before, after = before.without_tests(), after.without_tests()
            stables.append(StableVersions.narrowed(before, after, theirs))
            if stables[-1].after.language is not language:
                message = f"it does not parse as {language.name} near the edit, so it was compared"
                findings.append(Finding("READ_AS_LINES", new_path, f"{message} line by line"))
        return stables, findings

    def file_findings(self, change: Change) -> Iterator[Finding]:
        """What is wrong with the file's existence, name or mode."""
        before, after = self.entries(change.path, change.new_path)
        if change.path != change.new_path and self.store.file_entry(self.after, change.path):
            yield Finding("MISSING_EDIT", change.path, f"upstream renames it to {change.new_path}")
        elif change.new is None and after:
            yield Finding("MISSING_EDIT", change.path, "upstream deletes this file")
        elif change.new and after is None and (before or change.old is None):
            code = "EXTRA_EDIT" if before else "MISSING_EDIT"
            yield Finding(code, change.new_path, "upstream has this file, and the result does not")
        elif change.new and after:
            keeps_mode = change.old and change.old.mode == change.new.mode
            mode = before.mode if before and keeps_mode else change.new.mode
            yield from _mode_findings(change.new_path, after, mode)
        if change.path != change.new_path and self.store.file_entry(self.before, change.new_path):
            yield Finding("EXTRA_EDIT", change.new_path, "a rename replaces this stable file")

    def other_file_findings(self, path: str) -> Iterator[Finding]:
        before, after = self.entries(path, path)
        if kind_of(path) in ("docs", "changelog"):
            yield Finding("DOCS_DIFFER", path, "upstream does not change it", about_code=False)
        elif before is None or after is None:
            verb = "add" if after else "delete"
            yield Finding("EXTRA_EDIT", path, f"upstream does not {verb} this file")
        else:
            yield from _mode_findings(path, after, before.mode)


def _mode_findings(path: str, entry: Entry, mode: str) -> Iterator[Finding]:
    if entry.mode != mode:
        yield Finding("OTHER_MODE", path, f"its mode is {entry.mode}, not {mode}")


def _contents(*entries: Entry | None) -> list[str | None]:
    return [entry.oid if entry else None for entry in entries]
