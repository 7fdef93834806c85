"""A job's state as the messages of the API."""

from collections.abc import Iterable

from backporter_api.limits import MAX_FIXES
from backporter_api.text import one_line
from backporter_api.v1 import executor_pb2 as pb
from backporter_executor.base.findings import Finding, shortened
from backporter_executor.fixes.format import diff_text
from backporter_executor.git.objects import person_of
from backporter_executor.job.core.scope import listed, shown
from backporter_executor.job.core.state import State
from backporter_executor.job.core.step import Step
from backporter_executor.job.verdict.judging import judge
from backporter_executor.job.views.conflicts import conflict_view
from backporter_executor.job.views.fix_text import cut, fix_text
from backporter_executor.job.views.second_look import second_look
from backporter_executor.job.work.picking import unsettled_fixes

MAX_PREVIEW_BYTES = 48 << 10
_MAX_ITEMS_IN_POSITION = 20
_MAX_ADAPTATIONS = 200


def opened_view(step: Step) -> pb.OpenJobResponse:
    spec = step.spec
    return pb.OpenJobResponse(
        job_id=spec.job_id,
        base_commit=spec.base.commit,
        cve_ids=spec.cve_ids,
        fixes=fix_views(step),
        scope=listed(step.state.scope),
        scope_size=len(step.state.scope),
        checks=step.resources.checker.names,
        sandbox=step.resources.context.sandbox_level(),
        committer=person_of(spec.committer),
        patches=[
            pb.RecipePatch(
                names=map(shown, each.names),
                cve_ids=each.cve_ids,
                origins=[one_line(origin) for origin in each.origins[:MAX_FIXES]],
                before=each.before,
                after=each.after,
                problem=one_line(each.problem),
            )
            for each in spec.base.patches
        ],
    )


def position_view(step: Step, before: State) -> pb.Position:
    """Where the job stands, with what is new since `before`."""
    state, pick = step.state, step.state.pick
    position = pb.Position(head=step.head, fixes=fix_views(step))
    known = adaptation_views(before)
    news = [each for each in adaptation_views(state) if each not in known]
    position.adaptations.extend(news[:_MAX_ITEMS_IN_POSITION])
    if pick:
        position.conflicts.CopyFrom(conflict_view(step))
        if not before.pick or before.pick.fix != pick.fix:
            position.picking = fix_text(step, pick.fix, pick.fix_index)
            position.missing_commits.extend(missing_commit_views(state))
    elif not unsettled_fixes(step) and not step.call.preview:
        findings = judge(step)
        position.findings.extend(finding_views(shortened(findings, _MAX_ITEMS_IN_POSITION)))
        position.second_look = second_look(step, findings)
    if step.call.preview:
        old_head = before.records[-1].tree if before.records else step.spec.base_tree
        moved = step.head_tree != old_head
        trees = (old_head, step.head_tree) if moved else (before.working, state.working)
        position.diff = preview_text(step, *trees)
    return position


def preview_text(step: Step, old_tree: str, new_tree: str) -> str:
    return cut(diff_text(step.store, old_tree, new_tree), MAX_PREVIEW_BYTES, "the diff goes on")


def fix_views(step: Step) -> list[pb.FixInfo]:
    return [
        pb.FixInfo(
            name=f"fix{index + 1}",
            commit=fix.commit,
            subject=one_line(fix.subject, 200),
            state=pb.FixState.Value(f"FIX_STATE_{step.state.fix_states[index].upper()}"),
            url=fix.url,
            prerequisite=index in step.spec.prerequisites,
        )
        for index, fix in enumerate(step.spec.fixes)
    ]


def finding_views(findings: Iterable[Finding]) -> list[pb.Finding]:
    return [
        pb.Finding(
            code=each.code,
            path=shown(each.path),
            line=each.line,
            message=one_line(each.message, 600),
            about_code=each.about_code,
            commit=each.commit,
        )
        for each in findings
    ]


def adaptation_views(state: State) -> list[pb.Adaptation]:
    made = [each for record in state.records for each in record.adaptations]
    made += [*state.left_out, *(state.pick.carried.adaptations if state.pick else ())]
    return [
        pb.Adaptation(rule=each.rule, path=shown(each.path), message=one_line(each.message, 600))
        for each in made[:_MAX_ADAPTATIONS]
    ]


def missing_commit_views(state: State) -> list[pb.MissingCommit]:
    return [
        pb.MissingCommit(
            commit=each.commit,
            subject=one_line(each.subject, 200),
            reason=one_line(each.reason, 300),
        )
        for each in (state.pick.missing_commits if state.pick else ())[:_MAX_ITEMS_IN_POSITION]
    ]
