"""The commits that a request asks us to find and add to its series, before the job begins.

    asked for               FIX
    with_follow_ups         FIX, and upstream's later correction of it
    with_prerequisites      what FIX needs in order to apply, FIX, and that correction

A client could name each of them as a fix itself, so this takes no further leave of the operator.
"""

from msgspec.structs import replace

from backporter_api.limits import MAX_FIXES
from backporter_executor.base.findings import Finding, MissingCommit
from backporter_executor.fixes.model import Fix
from backporter_executor.history.prerequisites import missing_commits
from backporter_executor.history.rewrites import code_difference
from backporter_executor.history.trial import SECONDS_ASKED, working_prerequisites
from backporter_executor.job.core.step import Resources
from backporter_executor.job.work.origins import origin_of
from backporter_executor.job.work.revisions import fix_from_commit


def with_additions(job: Resources) -> Resources:
    request = job.context.request
    if job.spec.backport or request.HasField("continuation") or job.spec.base.settled:
        return job  # its series is settled already
    if request.with_follow_ups:
        job = _with_follow_ups(job)
    return _with_prerequisites(job) if request.with_prerequisites else job


def _with_follow_ups(job: Resources) -> Resources:
    """A correction may have corrections of its own."""
    while len(job.spec.fixes) < MAX_FIXES:
        known = {fix.commit for fix in job.spec.fixes}
        mending = (each for each in job.follow_ups() if _is_correction(job, each))
        commit = next((f.commit for f in mending if f.commit and f.commit not in known), None)
        if not commit:
            break
        job = _with_series(job, [*_series(job), (fix_from_commit(job.store, commit, 1), False)])
    return job


def _is_correction(job: Resources, finding: Finding) -> bool:
    """A revert stays a finding. So does a commit to other files that merely names a fix."""
    if not finding.about_code or finding.code == "REVERTED_UPSTREAM":
        return False
    if finding.code != "FOLLOW_UP":
        return True
    store = job.store
    fixed = {
        x.upstream_path for fix in job.spec.fixes for x in job.changes_of(fix, job.spec.base_tree)
    }
    later = code_difference(store, store.commit(finding.commit))
    return not fixed.isdisjoint(later)


def _with_prerequisites(job: Resources) -> Resources:
    """Each goes just before the first fix that needs it."""
    store, base, tree = job.store, job.spec.base.commit, job.spec.base_tree
    given = _series(job)
    own = {fix.commit: (fix, prepares) for fix, prepares in given}
    series: dict[Fix, bool] = {}
    for fix, prepares in given:
        needed: tuple[MissingCommit, ...] = ()
        if fix not in series and (conflicts := job.carry(fix, tree).conflicts):
            leads = missing_commits(store, fix, conflicts, base, tree)
            advice = working_prerequisites(store, job.carry, fix, leads, base, tree, SECONDS_ASKED)
            if not advice:
                break  # the job stops here
            needed = advice.commits
        earlier = (own.get(n.commit) or (fix_from_commit(store, n.commit, 1), True) for n in needed)
        for each, is_prerequisite in (*earlier, (fix, prepares)):
            if each not in series:
                series[each], tree = is_prerequisite, job.carry(each, tree).tree
    return _with_series(job, list((series | dict(given)).items()))


def _series(job: Resources) -> list[tuple[Fix, bool]]:
    """Each commit, and whether it is a prerequisite."""
    return [(fix, n in job.spec.prerequisites) for n, fix in enumerate(job.spec.fixes)]


def _with_series(job: Resources, series: list[tuple[Fix, bool]]) -> Resources:
    spec = replace(
        job.spec,
        fixes=tuple(fix for fix, _ in series),
        prerequisites=tuple(n for n, (_, prepares) in enumerate(series) if prepares),
        origins=tuple(origin_of(job.store, fix) for fix, _ in series),
    )
    return Resources(spec, job.context, job.workspace, job.mirrors, job.store, job.checker)
