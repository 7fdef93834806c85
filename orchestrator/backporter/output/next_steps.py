"""What a person does after a job: the commands that review it, or that finish it by hand."""

import re
from collections.abc import Iterator
from pathlib import Path
from shlex import join

from backporter.client.spec import JobSpec
from backporter.output.pushing import push_steps
from backporter.output.result import Result, Step
from backporter_api.ids import is_cve
from backporter_api.text import valid_unicode
from backporter_api.v1 import executor_pb2 as pb

_FIX_OPTIONS = ("--fix", "--fix-url", "--prerequisite")
_SETTLED = (pb.FIX_STATE_RECORDED, pb.FIX_STATE_PRESENT, pb.FIX_STATE_LEFT_OUT)


def result_of(outcome: pb.Outcome, spec: JobSpec, repo: str | None, out: Path) -> Result:
    """The result of a job that has ended. `repo` is its path, if it is on this machine."""
    result = Result.of_outcome(outcome)
    result.out, result.project = str(out), repo and valid_unicode(Path(repo).name)
    result.aliases, result.product, result.onto = list(spec.aliases), spec.product, spec.label
    result.purl = spec.purl or result.purl
    result.backport = spec.backport and valid_unicode(spec.backport_name or spec.backport)
    result.next_steps = list(_next_steps(outcome, spec, repo, out))
    if outcome.missing_commits_work and result.exit_status and not spec.is_continued:
        result.fix_order = _fix_order(outcome, spec)
        result.retry_command = _with_fixes(spec, result.fix_order) if spec.argv else None
    return result


def _next_steps(outcome: pb.Outcome, spec: JobSpec, repo: str | None, out: Path) -> Iterator[Step]:
    if outcome.queue_patches:
        yield from _after_queueing(outcome, spec, repo, out)
        return
    if outcome.queue:  # whose base no repository has, so it is edited as a recipe's is
        repo = None
    if outcome.published_ref:
        yield from _after_publishing(outcome, spec, repo, out) if repo else _for_recipe(outcome)
    elif outcome.status == pb.STATUS_NOT_APPLICABLE:
        yield from _dismissing(outcome) if outcome.recipe and not spec.dismissal else ()
    elif outcome.handover.HasField("layout"):
        yield from _finishing(outcome, spec, repo or outcome.devtool_source, out)
    elif spec.is_continued and outcome.status == pb.STATUS_DONE:
        yield Step(description="Nothing was published, and your work stays where it is")
    elif outcome.handover.ByteSize():  # as from an executor that cannot lay a job out
        yield Step(description=f"The unfinished work is in {out / 'handover'}")
    elif outcome.patches and outcome.status != pb.STATUS_CHECKED and not outcome.queue:
        patches = [out / name for name in outcome.patches]
        yield from _place(outcome, spec, repo, out)
        yield _step("Apply the commits that were made", "git", "am", "--keep-cr", *patches)
        yield from _export(outcome)


def _after_publishing(outcome: pb.Outcome, spec: JobSpec, repo: str, out: Path) -> Iterator[Step]:
    span = f"{outcome.base_commit[:12]}..{outcome.commit[:12]}"
    yield _step("Review the backport", "git", "-C", repo, "log", "--patch", span)
    if spec.onto or spec.branch:
        yield from push_steps(repo, outcome.published_ref, spec.label)
    if spec.is_continued and (place := place_to_edit(spec, repo, out)) != Path(repo):
        remove = "git", "-C", repo, "worktree", "remove", "--force", place
        yield _step("Delete the worktree that you edited in", *remove)


def _for_recipe(outcome: pb.Outcome) -> Iterator[Step]:
    """After publishing to the layer, or to devtool's workspace."""
    if outcome.layer_repo:
        show = "git", "-C", outcome.layer_repo, "show", outcome.layer_commit[:12]
        yield _step("Review the layer's commit", *show)
    elif outcome.recipe and outcome.layer_commit:  # the layer is on the executor's machine
        yield _step("In the layer, review its commit", "git", "show", outcome.layer_commit[:12])
    source, span = outcome.devtool_source, f"{outcome.base_commit[:12]}..{outcome.commit[:12]}"
    if outcome.recipe and not outcome.layer_commit:
        if source:
            yield _step("Review the backport", "git", "-C", source, "log", "--patch", span)
        yield from _export(outcome)
    elif source and Path(source).exists():
        reset = "devtool", "reset", outcome.devtool_name or outcome.recipe
        yield _step("Leave devtool's workspace, when you like", *reset)


def _after_queueing(
    outcome: pb.Outcome, spec: JobSpec, repo: str | None, out: Path
) -> Iterator[Step]:
    if not (repo and outcome.layer_commit):
        does = "has changed" if outcome.published_ref else "would change without --dry-run"
        yield _step(f"Review what {does}", "less", out / "review/queue.diff")
        return
    yield _step("Review the backport", "git", "-C", repo, "show", outcome.layer_commit[:12])
    if spec.onto or spec.branch:
        yield from push_steps(repo, outcome.published_ref, spec.label)


def resume_steps(out: Path, *, awaits_approval: bool) -> list[Step]:
    if awaits_approval:
        ways = {"Approve it and go on": ["--approve"], "Or deny it and go on": ["--deny"]}
    else:
        ways = {"Go on from here": [], "Or take over the work so far": ["--give-up"]}
    return [
        Step(description=description, command=join(["backporter", "resume", str(out), *options]))
        for description, options in ways.items()
    ]


def _place(outcome: pb.Outcome, spec: JobSpec, repo: str | None, out: Path) -> Iterator[Step]:
    """The way to a checkout of the job's base."""
    if outcome.devtool_source:
        yield _step("Go to devtool's checkout", "cd", outcome.devtool_source)
    elif outcome.recipe:
        yield _step("Unpack the recipe", "devtool", "modify", outcome.recipe, out / "source")
        yield _step("Go to its source", "cd", out / "source")
    elif not repo:
        yield Step(description=f"Go to a checkout of {outcome.base_commit[:12]}")
    elif spec.onto or spec.branch:
        branch = spec.branch or f"backport-{(*outcome.cve_ids, outcome.base_commit[:12])[0]}"
        add = ["git", "-C", repo, "worktree", "add", "-b", branch]
        yield _step("Check out the base on a branch", *add, out / "source", outcome.base_commit)
        yield _step("Go there", "cd", out / "source")
    else:
        yield _step("Go to the checkout, where nothing else may be staged", "cd", repo)


def place_to_edit(spec: JobSpec, repo: str | None, out: Path) -> Path:
    """Where `edit` lays a job out: the checkout if the job is for that, and else a new folder."""
    is_for_checkout = repo and not (spec.onto or spec.branch) and Path(repo, ".git").exists()
    return Path(repo) if repo and is_for_checkout else out / "source"


def _finishing(outcome: pb.Outcome, spec: JobSpec, repo: str | None, out: Path) -> Iterator[Step]:
    if not (spec.is_continued or spec.stops_for_editing):
        yield _step("Lay the work out, as git cherry-pick would", "backporter", "edit", out)
    yield _step("Go there", "cd", place_to_edit(spec, repo, out))
    if conflicted := outcome.handover.conflicted:
        yield Step(description=f"Resolve the conflicts in {', '.join(conflicted)}")
    else:
        yield Step(description="Change what needs changing. You need not commit")
    yield _step("Build, rate and publish it", "backporter", "continue", out)


def _dismissing(outcome: pb.Outcome) -> Iterator[Step]:
    if ids := [word for name in filter(is_cve, outcome.cve_ids) for word in ("--cve-id", name)]:
        proposed = (f.message for f in outcome.findings if f.code == "CVE_STATUS_PROPOSED")
        status = re.search(r'= "([a-z-]+: .*)"$', next(proposed, ""))
        reason = status[1] if status else f"fixed-version: {outcome.reason}"
        command = ["backporter", "run", "--recipe", outcome.recipe, *ids]
        yield _step("If you agree, record it", *command, "--mark-not-applicable", reason)


def _export(outcome: pb.Outcome) -> Iterator[Step]:
    if recipe := outcome.devtool_name or outcome.recipe:
        update = "devtool", "update-recipe", "--mode", "patch", recipe
        yield _step("Add the commits to the recipe", *update)
        yield _step("Leave devtool's workspace", "devtool", "reset", recipe)


def _step(description: str, *words: object) -> Step:
    return Step(description=description, command=join(map(str, words)))


def _fix_order(outcome: pb.Outcome, spec: JobSpec) -> list[str]:
    """The missing commits go just before the fix that did not apply. One may be a later fix."""
    arguments = [fix.argument for fix in spec.fixes]
    at, given = 0, {}
    if len(arguments) == len(outcome.fixes):
        at = next((n for n, fix in enumerate(outcome.fixes) if fix.state not in _SETTLED), 0)
        given = {fix.commit: each for fix, each in zip(outcome.fixes, arguments, strict=True)}
    missing = [given.get(each.commit, each.commit) for each in outcome.missing_commits]
    return list(dict.fromkeys([*arguments[:at], *missing, *arguments[at:]]))


def _with_fixes(spec: JobSpec, fixes: list[str]) -> str:
    argv = spec.argv
    kept = [
        word
        for before, word in zip(("", *argv), argv, strict=False)
        if before not in _FIX_OPTIONS and word.partition("=")[0] not in _FIX_OPTIONS
    ]
    own = [fix.argument for fix in spec.fixes if not fix.prerequisite]
    first = next((n for n, fix in enumerate(fixes) if fix in own), 0)
    # --prerequisite goes before every fix, so the executor must place one that goes between two.
    if not set(fixes[first:]) <= set(own) or any(".." in each for each in own):
        kept = [*(word for word in kept if word != "--with-prerequisites"), "--with-prerequisites"]
        fixes = [fix for fix in fixes if any(fix == each.argument for each in spec.fixes)]
    options = [("--fix" if fix in own else "--prerequisite", fix) for fix in fixes]
    return join(["backporter", *kept, *(word for option in options for word in option)])
