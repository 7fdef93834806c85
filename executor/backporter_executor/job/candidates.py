"""Accounting for each commit that feeds name for the flaw and that the job did not apply."""

from collections.abc import Iterator

from backporter_api.errors import ExecutorError
from backporter_executor.assurance.model import Finding
from backporter_executor.assurance.presence import is_present
from backporter_executor.fixes.model import Fix
from backporter_executor.job.revisions import fix_from_commit
from backporter_executor.job.step import Step
from backporter_executor.path_kinds import kind_of
from backporter_executor.workspaces.mirrors import find_commit


def candidate_findings(step: Step) -> Iterator[Finding]:
    candidates, fixes = step.job.site.request.candidates, step.spec.fixes
    if candidates and not step.state.records:
        doubt = "feeds also name the commit that brought a flaw in: confirm that this is the fix"
        yield Finding("CANDIDATE_UNCONFIRMED", "", doubt)
    for name in candidates:
        if not any(fix.commit.startswith(name) for fix in fixes):
            yield _account_for(step, name)


def _account_for(step: Step, name: str) -> Finding:
    commit = find_commit([*step.job.mirrors, step.job.workspace.repository], name)
    if commit is None:
        return _may_be_needed(name[:12], "no mirror has it")
    try:
        fix = fix_from_commit(step.store, commit, step.job.site.request.mainline_parent or 1)
        reason = _why_not_needed(step, fix)
    except ExecutorError as error:
        return _may_be_needed(commit[:12], str(error))
    label = f"{commit[:12]} ({fix.subject})"
    if reason is None:
        return _may_be_needed(label, "the result lacks its change")
    return Finding(
        "CANDIDATE_NOT_NEEDED", "", f"{label} was not applied: {reason}", about_code=False
    )


def _why_not_needed(step: Step, fix: Fix) -> str | None:
    store, base = step.store, step.spec.base.commit
    changes = step.job.carry(fix, step.head_tree).changes
    if not any(kind_of(change.upstream_path) == "code" for change in changes):
        return "it changes no code"
    if is_present(store, changes, step.head_tree):
        return "the result has its change"
    if store.git.run("merge-base", "--is-ancestor", fix.commit, base, ok=(0, 1, 128)).status == 0:
        return "it is in this tree's history"
    tree = step.spec.base_tree
    return (
        "the base had its change"
        if is_present(store, step.job.carry(fix, tree).changes, tree)
        else None
    )


def _may_be_needed(label: str, reason: str) -> Finding:
    message = f"{label} was not applied, and may be another part of the fix: {reason}"
    return Finding("CANDIDATE_NOT_APPLIED", "", message)
