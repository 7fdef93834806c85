"""Upstream's edits, section by section, held against the stable files.

For example:

    upstream edits parse()    replayed on the stable parse(), which the result must equal
    and not render()          so the result's render() must be as it was
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from backporter_executor.assurance import thresholds
from backporter_executor.assurance.replay.account import Revision
from backporter_executor.assurance.replay.correspondence import Correspondence
from backporter_executor.assurance.replay.joining import Part
from backporter_executor.assurance.replay.ledger import Ledger
from backporter_executor.assurance.replay.wording import listed
from backporter_executor.base.findings import Finding
from backporter_executor.base.sequences import align
from backporter_executor.semantics.effects import words_of
from backporter_executor.semantics.sections import (
    Sections,
    SectionStatement,
    comparison_keys,
    function_of,
)
from backporter_executor.semantics.versions import StableVersions
from backporter_executor.syntax.model import short_name


def judge_edits(stables: Sequence[StableVersions]) -> list[Part]:
    """Each edit is replayed on the stable files, and the result must then hold just that."""
    ledgers = {stable.path: Ledger(stable) for stable in stables}
    edits = [
        (own, upstream, key, old, new)
        for own in ledgers.values()
        for upstream, old, new in own.upstreams
        for key in old
        if comparison_keys(old[key]) != comparison_keys(new.get(key, ()))
    ]
    # One stable function cannot stand for two of upstream's, or one edit would pass for both.
    taken = {(own, key) for own, _, key, _, _ in edits}
    findings, homeless = [], []
    for own, upstream, key, old, new in edits:
        home, here = _home(own, ledgers.values(), key, old, taken)
        if here is None:
            homeless.append((own.stable.path, key, Revision(old[key], new[key])))
        else:
            taken.add((home, here))
            findings += home.enter(upstream, key, here, old, new)
    lacking = defaultdict(list)
    for path, key, edit in homeless:
        if like := _like_edit(ledgers.values(), edit):
            like[0].enter_astray(key, like[1], edit)
        else:
            lacking[path].append(function_of(key))
    for path, functions in lacking.items():
        message = f"upstream changes {listed(functions)}, which this file lacks"
        findings.append(Finding("MISSING_EDIT", path, message))
    return [*map(Part, findings), *(part for each in ledgers.values() for part in each.close())]


def _like_edit(ledgers: Iterable[Ledger], edit: Revision) -> tuple[Ledger, str] | None:
    """The section in which the result makes an edit like this one, to a function that is gone."""
    wanted = _names_edited(edit)
    best, share = None, thresholds.STATEMENT_SIMILARITY
    for ledger in ledgers:
        for here in ledger.unexplained():
            made = _names_edited(Revision(ledger.before[here], ledger.after[here]))
            likeness = 2 * (wanted & made).total() / max(wanted.total() + made.total(), 1)
            if likeness >= share:
                best, share = (ledger, here), likeness
    return best


def _names_edited(edit: Revision) -> Counter[str]:
    items = [*(edit.old[n] for n in edit.gone), *(edit.new[n] for n in edit.come)]
    return Counter(name for item in items for name in item.names)


def _home(
    own: Ledger, ledgers: Iterable[Ledger], key: str, old: Sections, taken: set[tuple[Ledger, str]]
) -> tuple[Ledger, str | None]:
    """The stable section that is upstream's `key`. It may have another file or name."""
    if key in own.expected:
        return own, key
    changed = [(each, k) for each in ledgers for k in each.expected if k and each.has_changed(k)]
    free = (each for each in changed if each not in taken)
    for ledger, here in sorted(free, key=lambda each: each[1] != key):
        shared = _shared(old[key], ledger.expected[here])
        is_own = here in old and _shared(old[here], ledger.expected[here]) >= shared
        if here == key or (shared >= thresholds.RENAMED_FUNCTION_SHARE and not is_own):
            return ledger, here
    like = _reworded_function(own, key, old)
    return own, like if like and own.has_changed(like) and (own, like) not in taken else None


def _reworded_function(own: Ledger, key: str, old: Sections) -> str | None:
    """The one function that upstream lacks, and that is `key` with many statements in other words.

    Since that says less than equal statements do, their names must be alike too.
    """
    if any(upstream.is_partial for upstream, _, _ in own.upstreams):
        return None
    alike = [
        here
        for here, items in own.before.items()
        if here not in old
        and 2 * len(Correspondence(old[key], items).partner)
        >= thresholds.RENAMED_FUNCTION_SHARE * (len(old[key]) + len(items))
    ]
    if len(alike) != 1:
        return None
    theirs, ours = (set(words_of(short_name(function_of(each)))) for each in (key, *alike))
    return alike[0] if 2 * len(theirs & ours) >= max(len(theirs), len(ours)) else None


def _shared(upstream: Sequence[SectionStatement], stable: Sequence[SectionStatement]) -> float:
    pairs = align([item.words for item in upstream], [item.words for item in stable])
    return 2 * len(pairs) / (len(upstream) + len(stable))
