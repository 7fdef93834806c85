"""Carrying one file's share of a fix back through the commits that touched its lines.

    fix^       copy(out, in, size);          the fix makes it  copy(out, in, MIN(size, max));
    before 2   copy(out, in, len);           a rename:         copy(out, in, MIN(len, max));
    before 1   memcpy(out, in, len);         another call:     memcpy(out, in, MIN(len, max));

Together the two changes are more than a rule can bridge. One at a time, each is a small step.
"""

from collections.abc import Callable, Sequence
from itertools import product

from msgspec import Struct, field

from backporter_executor.base.sequences import Edit, cut, overlap
from backporter_executor.base.textfile import split_lines
from backporter_executor.resolve.lines.merge import Versions
from backporter_executor.resolve.past import later_code, thresholds
from backporter_executor.resolve.past.lineage import Past, Revision
from backporter_executor.resolve.past.patching import (
    Patch,
    before_hunks,
    indent,
    patched,
    patches_between,
)

RULE = "history"

# The merged lines, or None where a conflict is left.
Merger = Callable[[Versions], Sequence[bytes] | None]


class Rewind(Struct):
    """The fix, as it would have been written for ever older versions of upstream's file."""

    past: Past
    merge: Merger
    stable: Sequence[bytes]
    blob: str  # the version that `patches` are for
    patches: list[Patch]
    crossed: list[str] = field(default_factory=list)  # the commits that it was adapted to
    later: list[str] = field(default_factory=list)  # those that added code whose edit is left out
    moved: tuple[str, str] | None = None  # a commit that brought the code in, and from which file
    merges: int = 0

    def sides(self) -> tuple[bytes, bytes]:
        """The file before and after the fix."""
        old = self._read(self.blob)
        return b"".join(old), b"".join(patched(old, self.patches))

    def undo(self, revision: Revision) -> bool:
        """Go back to the version before `revision`. If that cannot be done, nothing changes."""
        if revision.after not in ("", self.blob):
            return False
        met = [hunk for hunk in revision.hunks if any(p.meets(hunk.added) for p in self.patches)]
        if met and not self._cross(revision, met):
            return False
        if not met:
            self.patches = [before_hunks(patch, revision.hunks) for patch in self.patches]
        self.blob = revision.before or self.blob
        return True

    def _cross(self, revision: Revision, met: Sequence[Edit]) -> bool:
        before, after = self._read(revision.before), self._read(revision.after)
        additions = [hunk.added for hunk in met if not hunk.removed]
        kept = self._without_later_code(revision, additions, before, after)
        if kept is None:
            return False
        is_cut = len(kept) < len(self.patches) or any(
            overlap(patch.span, added) for patch in kept for added in additions
        )
        changes = [hunk.added for hunk in met if hunk.removed]
        # Lines that the fix moves would arrive in their newer wording.
        moves = any(later_code.brings_back(kept, cut(after, changed)) for changed in changes)
        if not moves and all(_is_unaffected(*pair, after) for pair in product(kept, changes)):
            self.patches = [before_hunks(patch, revision.hunks) for patch in kept]
        elif (merged := self._merged(kept, additions, before, after)) is not None:
            self.patches = patches_between(before, merged)
        else:
            for patch, changed in product(kept, changes):
                if patch.meets(changed) and self._is_moved(revision.commit, patch, changed, after):
                    break
            return False
        (self.later if is_cut else self.crossed).append(revision.commit)
        return True

    def _without_later_code(
        self,
        revision: Revision,
        additions: Sequence[range],
        before: Sequence[bytes],
        after: Sequence[bytes],
    ) -> list[Patch] | None:
        """None if an edit is to added lines that this tree may have in some form."""
        patches, path = self.patches, revision.older_path
        for added in additions:
            kept = []
            for patch in patches:
                rest = later_code.without(patch, added, after) if patch.meets(added) else patch
                if rest is None or overlap(rest.span, added):
                    gone = [after[n] for n in patch.span if n in added]
                    if rest and later_code.rewords(rest, gone):
                        return None
                    if not self._is_new(revision.commit, patch, added, before, after):
                        return None
                if not (rest or later_code.is_dispensable(patch, patches, added, path, after)):
                    return None
                kept += [rest] if rest else []
            patches = kept
        return patches

    def _is_new(
        self,
        commit: str,
        patch: Patch,
        added: range,
        before: Sequence[bytes],
        after: Sequence[bytes],
    ) -> bool:
        if not self.past.removed_by(commit) or self._is_moved(commit, patch, added, after):
            return False
        picked = {"stable": set(self.stable) - set(before)}
        return not later_code.source_of(patch, added, after, picked)

    def _is_moved(self, commit: str, patch: Patch, added: range, after: Sequence[bytes]) -> bool:
        """Whether the commit took the patch's code from elsewhere, which `moved` then names."""
        if source := later_code.source_of(patch, added, after, self.past.removed_by(commit)):
            self.moved = commit, source
        return bool(source)

    def _merged(
        self,
        patches: Sequence[Patch],
        additions: Sequence[range],
        before: Sequence[bytes],
        after: Sequence[bytes],
    ) -> Sequence[bytes] | None:
        """The rules' turn, on a version that is without the added lines already."""
        self.merges += 1
        if self.merges > thresholds.HISTORY_MERGES:
            return None
        old = patched(after, [Patch(added, ()) for added in additions])
        hunks, shift = [], 0
        for added in additions:
            hunks.append(Edit(range(added.start - shift, added.start - shift), added))
            shift += len(added)
        new = patched(old, [before_hunks(patch, hunks) for patch in patches])
        return self.merge(Versions(old, new, before))

    def _read(self, blob: str) -> list[bytes]:
        return split_lines(self.past.store.read(blob)) if blob.strip("0") else []


def _is_unaffected(patch: Patch, changed: range, lines: Sequence[bytes]) -> bool:
    """Lines that the fix does away with are removed, however they used to be worded."""
    if not patch.meets(changed):
        return True
    is_removed = patch.span.start <= changed.start < changed.stop <= patch.span.stop
    # Not so the head of a block that stays: `switch (x)` has another body than `if (x)`.
    below = next(filter(bytes.strip, lines[changed.stop :]), b"")
    is_head = is_removed and (below.strip() == b"{" or indent(below) > indent(lines[changed.start]))
    if is_head and changed.stop == patch.span.stop:
        return False
    return is_removed and not later_code.keeps_most_of(patch, cut(lines, changed))
