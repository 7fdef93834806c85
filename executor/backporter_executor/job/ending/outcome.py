"""The verdict on a job, its outcome, and publishing."""

import contextlib
from collections.abc import Callable, Iterator
from typing import get_args

from msgspec import Struct

from backporter_api.errors import Code, ExecutorError
from backporter_api.plain import enum_name
from backporter_api.text import one_line, valid_unicode
from backporter_api.v1 import executor_pb2 as pb
from backporter_executor.base.findings import Finding
from backporter_executor.config import OPERATOR
from backporter_executor.git.objects import person_of
from backporter_executor.job.core.scope import shown
from backporter_executor.job.core.state import Resolver
from backporter_executor.job.core.step import Step
from backporter_executor.job.ending.artifacts import Artifacts
from backporter_executor.job.verdict.candidates import lacking_commits
from backporter_executor.job.verdict.judging import judge
from backporter_executor.job.verdict.obstacles import (
    check_obstacle,
    is_already_applied,
    work_obstacles,
)
from backporter_executor.job.verdict.proof import Proof, seek_proof
from backporter_executor.job.verdict.unread import with_build
from backporter_executor.job.views.conflicts import conflict_view
from backporter_executor.job.views.position import (
    adaptation_views,
    finding_views,
    fix_views,
    missing_commit_views,
)
from backporter_executor.job.work.commits import Stamp, write_commits
from backporter_executor.job.work.evidence import BUILD, REPRODUCER, TEST, result_of, state_of
from backporter_executor.job.work.leftover_markers import first_leftover
from backporter_executor.workspaces.model import Delivery, HalfPublishedError, Published

# The backport is sound, and something in the workspace keeps it out.
_HELD_BACK = (Code.LOCAL_CHANGES, Code.BASE_MOVED, Code.BAD_WORKSPACE, Code.BAD_PATCH)


class _Verdict(Struct, frozen=True):
    assurance: pb.Assurance.ValueType = pb.ASSURANCE_UNSPECIFIED
    findings: tuple[Finding, ...] = ()
    proof_tree: str = ""

    @property
    def level(self) -> str:
        return enum_name(pb.Assurance, self.assurance) or "review"


def end_done(step: Step, reason: str) -> pb.Outcome:
    """End a job that has no obstacle left. It is published if its assurance is enough."""
    verdict, applied = _verdict(step), is_already_applied(step)
    with _ending(step, verdict, reason) as (outcome, artifacts):
        if verdict.assurance < step.spec.require:
            _hold_back_as_too_low(step, verdict, outcome)
        elif applied:
            outcome.status = pb.STATUS_ALREADY_APPLIED
            outcome.commit, outcome.tree = step.head, step.head_tree
        else:
            outcome.status = pb.STATUS_DONE
            # A queue's new patches are proved in a dry run too, as that writes nothing.
            if not step.resources.context.request.dry_run or step.spec.base.queue:
                _publish(step, verdict, outcome, artifacts)
    return outcome


def end_checked(step: Step) -> pb.Outcome:
    """End a job that rates somebody's backport. Its checks have run."""
    failure = check_obstacle(step)
    faults = [Finding(failure.code, "", failure.problem)] if failure else []
    if marker := first_leftover(step, step.head_tree, step.state.scope):
        faults.insert(0, Finding("CONFLICT_MARKER", "", marker))
    verdict = _Verdict(pb.ASSURANCE_REVIEW, (*faults, *judge(step))) if faults else _verdict(step)
    with _ending(step, verdict, "the backport was rated, and nothing was changed") as (outcome, _):
        if failure:
            _hold_back(outcome, failure.code, failure.problem)
        elif verdict.assurance < step.spec.require:
            _hold_back_as_too_low(step, verdict, outcome)
        outcome.status, outcome.commit = pb.STATUS_CHECKED, step.spec.backport_name
    return outcome


def end_unfinished(step: Step, claim: pb.Claim.ValueType, reason: str) -> pb.Outcome:
    unfinished = work_obstacles(step)
    findings = step.spec.base.findings if unfinished else judge(step)
    request = step.resources.context.request
    is_confirmed = bool(request.dismissal) and not request.dry_run
    if claim == pb.CLAIM_NOT_APPLICABLE and not is_confirmed:
        findings += tuple(step.resources.workspace.dismissals(step.spec.cve_ids, reason))
    with _ending(step, _Verdict(findings=findings), reason) as (outcome, _):
        if claim == pb.CLAIM_NOT_APPLICABLE:
            outcome.status, outcome.code = pb.STATUS_NOT_APPLICABLE, "NOT_APPLICABLE"
            if is_confirmed:
                spec, workspace = step.spec, step.resources.workspace
                _land(
                    step,
                    outcome,
                    lambda: workspace.dismiss(spec.cve_ids, spec.committer, step.watch),
                )
        else:
            obstacle = check_obstacle(step) or next(iter(unfinished), None)
            code, problem = (obstacle.code, obstacle.problem) if obstacle else ("ESCALATED", "")
            _hold_back(outcome, code, outcome.reason or problem)
    return outcome


@contextlib.contextmanager
def _ending(step: Step, verdict: _Verdict, reason: str) -> Iterator[tuple[pb.Outcome, Artifacts]]:
    """An outcome whose status the block decides."""
    if not step.spec.backport:  # whose commits are their author's
        step.update(
            records=write_commits(step.resources, step.state.records, _stamp(step, verdict))
        )
    artifacts = Artifacts(step)
    outcome = _outcome(step, verdict, reason, artifacts)
    yield outcome, artifacts
    if outcome.status == pb.STATUS_NEEDS_HUMAN and _can_be_continued(step, outcome):
        artifacts.add_layout(outcome.handover)
    artifacts.add_review_diffs()
    artifacts.add_workspace_logs()
    outcome.artifacts.extend(artifacts.listing)
    step.update(ended=True)


def _can_be_continued(step: Step, outcome: pb.Outcome) -> bool:
    has_no_source = step.spec.base.settled or step.resources.context.request.dismissal
    return not (step.spec.backport or has_no_source or outcome.code == Code.BASE_MOVED)


def _verdict(step: Step) -> _Verdict:
    proof = Proof() if is_already_applied(step) else seek_proof(step)
    findings = with_build(step, judge(step))
    if any(finding.about_code for finding in findings):
        assurance = pb.ASSURANCE_REVIEW
    else:
        assurance = pb.ASSURANCE_PROVEN if proof.holds else pb.ASSURANCE_EQUIVALENT
    return _Verdict(assurance, (*findings, *proof.findings), proof.tree)


def _hold_back_as_too_low(step: Step, verdict: _Verdict, outcome: pb.Outcome) -> None:
    required = enum_name(pb.Assurance, step.spec.require)
    problem = f"the assurance is {verdict.level}, and {required} is required"
    _hold_back(outcome, "ASSURANCE_BELOW_REQUIRED", problem)


def _stamp(step: Step, verdict: _Verdict) -> Stamp:
    passed = [
        check
        for check in step.resources.checker.names
        if state_of(step, check, step.head_tree) == pb.CHECK_STATE_PASSED
    ]
    lacking = lacking_commits(step, verdict.findings) if step.state.records else []
    return Stamp(verdict.level, step.spec.is_patch_only, passed, verdict.findings, lacking)


def _hold_back(outcome: pb.Outcome, code: str, reason: str) -> None:
    outcome.status, outcome.code, outcome.reason = pb.STATUS_NEEDS_HUMAN, code, one_line(reason)


def _outcome(step: Step, verdict: _Verdict, reason: str, artifacts: Artifacts) -> pb.Outcome:
    job, spec, state = step.resources, step.spec, step.state
    patches, handover = artifacts.add_patches(), artifacts.add_handover()
    artifacts.add_logs(verdict.proof_tree)
    artifacts.add_trusted_state()
    from_patch = any(fix.patch for fix in spec.fixes)
    checks = dict.fromkeys([BUILD, TEST, REPRODUCER, *job.checker.names])
    return pb.Outcome(
        reason=one_line(reason),
        cve_ids=spec.cve_ids,
        fix_origin=pb.FIX_ORIGIN_PATCH if from_patch else pb.FIX_ORIGIN_UPSTREAM,
        resolved_by=_resolved_by(step),
        assurance=verdict.assurance,
        findings=finding_views(verdict.findings),
        adaptations=adaptation_views(state),
        base_commit=spec.base.commit,
        base_tree=spec.base_tree,
        commit=step.head if state.records else "",
        tree=step.head_tree if state.records else "",
        patches=patches,
        checks=[result_of(step, check, state.working) for check in checks],
        sandbox=job.context.sandbox_level(),
        committer=person_of(spec.committer),
        fixes=fix_views(step),
        conflicts=conflict_view(step, for_person=True) if state.pick else None,
        missing_commits=missing_commit_views(state),
        missing_commits_work=bool(state.pick and state.pick.missing_lines is not None),
        missing_lines=(state.pick and state.pick.missing_lines) or 0,
        handover=handover if handover.ByteSize() else None,
        recipe=job.context.request.recipe,
        patch_only=spec.is_patch_only,
        purl=spec.base.purl,
        queue=shown(spec.base.queue.series) if spec.base.queue else "",
        devtool_source=spec.base.devtool_source if spec.client == OPERATOR else "",
        devtool_name=spec.base.devtool_name,
    )


def _resolved_by(step: Step) -> pb.ResolvedBy.ValueType:
    if not step.state.records or step.spec.backport or work_obstacles(step):
        return pb.RESOLVED_BY_UNSPECIFIED
    resolvers = [record.resolved_by for record in step.state.records]
    return pb.ResolvedBy.Value(
        f"RESOLVED_BY_{max(resolvers, key=get_args(Resolver).index).upper()}"
    )


def _publish(step: Step, verdict: _Verdict, outcome: pb.Outcome, artifacts: Artifacts) -> None:
    spec = step.spec
    delivery = Delivery(
        commits=[record.commit for record in step.state.records],
        patches=[artifacts.path(name) for name in outcome.patches],
        fixes=spec.fixes,
        cve_ids=spec.cve_ids,
        verdict_trailers=_stamp(step, verdict).trailers,
        committer=spec.committer,
        sign_off=step.resources.context.request.sign_off,
    )
    step.declare_intent(step.state)
    workspace = step.resources.workspace
    landed = _land(
        step, outcome, lambda: workspace.publish(step.store, spec.base, delivery, step.watch)
    )
    if landed.queue_diff:
        artifacts.add("review/queue.diff", landed.queue_diff)


def _land(step: Step, outcome: pb.Outcome, publish: Callable[[], Published]) -> Published:
    try:
        published = publish()
    except ExecutorError as error:
        if isinstance(error, HalfPublishedError) or error.code not in _HELD_BACK:
            raise
        _hold_back(outcome, error.code, str(error))
        return Published("")
    outcome.published_ref, outcome.layer_commit = published.ref, published.layer_commit
    outcome.layer_repo = valid_unicode(published.layer_repo) if step.spec.client == OPERATOR else ""
    outcome.commit = published.commit or outcome.commit
    outcome.purl = published.purl or outcome.purl
    outcome.queue_patches.extend(map(shown, published.queue_patches))
    return published
