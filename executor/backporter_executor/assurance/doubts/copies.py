"""Copies of the flawed code in files that the fix does not reach.

For example:

    the fix adds a check to store.c
    win32/store.c has the same statements, and upstream has no such file    UNFIXED_COPY
    upstream has them there too, and leaves them alone                      no finding

Only files that differ from upstream's can hold a copy that upstream did not know of, so only those
are read, the likeliest first. Where there are too many, Git picks those that have the flaw's names.
"""

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from backporter_executor.assurance import thresholds
from backporter_executor.assurance.doubts.flaws import Flaw, flaws_of
from backporter_executor.assurance.doubts.near_copies import Likeness
from backporter_executor.base.findings import Finding
from backporter_executor.git.search import grep
from backporter_executor.semantics.divergence import ONLY_HERE, Divergence
from backporter_executor.semantics.versions import StableVersions
from backporter_executor.syntax.path_kinds import kind_of
from backporter_executor.syntax.source import Source

_MAX_HIT_BYTES = 32 << 20  # of a search's output, so that a common name cannot fill the memory


def unfixed_copies(divergence: Divergence, stables: Sequence[StableVersions]) -> list[Finding]:
    """With no tree of upstream's, as for a patch, every copy counts."""
    flaws = [flaw for stable in stables for flaw in flaws_of(stable)]
    mended = {x.path: each.change.upstream_path for x in stables for each in x.upstreams}
    return _Search(divergence, flaws, mended).run() if flaws else []


class _Search:
    """`mended` has upstream's path for each stable file that the fix changes."""

    def __init__(self, files: Divergence, flaws: Sequence[Flaw], mended: Mapping[str, str]) -> None:
        self.files, self.flaws, self.mended = files, flaws, mended
        self.likenesses = [Likeness(flaw) for flaw in flaws] if files.upstream_tree else []
        self.budget = thresholds.COPY_PARSE_BYTES

    def run(self) -> list[Finding]:
        files, contents = self.files, dict(self.files.nearest)
        unread = self._mentioning(files.akin[len(contents) :])
        contents |= files.read(unread)
        unread = [path for path in unread if path not in contents]
        copies = {}
        for path, data in contents.items():
            likely = [flaw for flaw in self.flaws if flaw.path != path and flaw.may_be_in(data)]
            if likely and not self._can_parse(data):
                unread.append(path)
            elif likely:
                copies[path] = self._copy_in(path, data, likely)
        for path, data in contents.items():
            copies[path] = copies.get(path) or self._near_copy_in(path, data)
        findings = [each for each in copies.values() if each]
        if unread:
            message = f"{len(unread)} files have names of the flawed code, and were not searched"
            findings.append(Finding("COPIES_NOT_SEARCHED", "", f"{message} for copies of it"))
        return findings

    def _can_parse(self, data: bytes) -> bool:
        has_budget = self.budget > 0
        self.budget -= len(data)
        return has_budget

    def _mentioning(self, paths: list[str]) -> list[str]:
        """Those of `paths` that have a flaw's longest names. Git searches faster than we read."""
        if not (paths := [path for path in paths if kind_of(path) == "code"]):
            return []
        telltales = [each for flaw in self.flaws for each in flaw.telltales]
        names = sorted({name for each in telltales for name in each})
        store, tree = self.files.store, self.files.tree_of(paths)
        hits, is_cut = grep(store, tree, names, only_matches=True, limit=_MAX_HIT_BYTES)
        found: dict[str, str] = defaultdict(str)
        for index, text in {(hit.path, hit.text) for hit in hits}:
            found[paths[int(index)]] += f" {text}"
        # Where one name holds another, Git reports only one of the two.
        has_all = {p for p in found if any(all(n in found[p] for n in x) for x in telltales)}
        return [path for path in paths if is_cut or path in has_all]

    def _copy_in(self, path: str, data: bytes, flaws: Sequence[Flaw]) -> Finding | None:
        """At most one finding: a file is one cause."""
        read = cache(Source.of)
        for flaw in flaws:
            lines = flaw.lines_in(read(path, data, flaw.language))
            if lines and not any(
                len(flaw.lines_in(read(other, self.files.theirs(other), flaw.language)))
                >= len(lines)
                for other in self._upstreams_paths(path)
            ):
                return _finding(flaw, path, lines[0], "is here too, unchanged")
        return None

    def _near_copy_in(self, path: str, data: bytes) -> Finding | None:
        @cache
        def theirs() -> bytes:
            paths = [self.mended[path]] if path in self.mended else self._upstreams_paths(path)
            return b"\n".join(map(self.files.theirs, paths))

        likely = [each for each in self.likenesses if each.may_be_in(data, theirs)]
        if likely and self._can_parse(data):
            source = Source.of(path, data)
            for each in likely:
                if line := next(each.lines_in(source, theirs()), 0):
                    return _finding(each.flaw, path, line, "is here too in other words, unchanged")
        return None

    def _upstreams_paths(self, path: str) -> list[str]:
        """A file that only the stable tree has may be one that upstream has moved since.

        If that is a file which the fix mends, upstream has not left the code alone.
        """
        if self.files.status(path) != ONLY_HERE:
            return [path]
        name, mended = posixpath.basename(path), self.mended.values()
        gone = self.files.only_upstream()
        return [each for each in gone if posixpath.basename(each) == name and each not in mended]


def _finding(flaw: Flaw, path: str, line: int, how: str) -> Finding:
    message = f"the code that the fix mends in {flaw.path}, at {flaw.quoted}, {how}"
    return Finding("UNFIXED_COPY", path, message, line)
