"""The closing lines of a run: what happened, how far to trust it, and what to type next."""

import sys
from collections.abc import Iterator, Sequence

from backporter.base.console import Console
from backporter.output.reports.verdict import (
    CHECK_STATES,
    CONFLICT_KINDS,
    in_words,
    meaning,
    rating,
    tone_of,
)
from backporter.output.result import Conflict, FixInfo, Result, Step, Usage
from backporter_api.text import one_line

_MOST_LINES = 8


def present(result: Result, *, as_json: bool) -> int:
    """Print a result, and give the exit status that goes with it."""
    show_summary(result, Console(sys.stderr if as_json else sys.stdout))
    if as_json:
        Console(sys.stdout).say(result.to_json())
    return result.exit_status


def show_summary(result: Result, console: Console) -> None:
    code = f" ({result.code})" if result.code else ""
    verdict = ": ".join(filter(None, [" ".join(result.cve_ids), result.status + code]))
    console.say()
    console.say(one_line(verdict), tone_of(result))
    console.say(one_line(result.reason))
    for label, lines in _sections(result):
        for number, line in enumerate(_at_most(lines)):
            console.say(f"  {'' if number else label:<12}{one_line(line, 400)}")
    if result.retry_command:
        size = f"{result.missing_lines} line{'s' * (result.missing_lines != 1)}"
        console.say(f"\nThe fix applies after the missing commits, which change {size}:")
        console.say(f"  {result.retry_command}")
    elif result.conflicts and result.missing_commits and not result.missing_commits_work:
        console.say(
            "\nThe missing commits are only leads: no list was found that ends the conflict."
        )
    show_steps(result.next_steps, console)


def show_steps(steps: Sequence[Step], console: Console) -> None:
    if steps:
        console.say("\nNext:")
    for step in steps:
        console.say(f"  # {one_line(step.description)}", "faint")
        if step.command:
            console.say(f"  {step.command}")


def describe_usage(usage: Usage) -> str:
    parts = [
        _counted(usage.model_turns, "turn"),
        _counted(usage.tool_calls, "tool call"),
        f"{usage.request_bytes / 1000:,.1f} kB sent",
        f"{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out",
        *(f"{amount:.4f} {currency}" for currency, amount in usage.cost.items()),
    ]
    return ", ".join(parts)


def _sections(result: Result) -> Iterator[tuple[str, Sequence[str]]]:
    if result.assurance:
        yield "assurance", [f"{rating(result)}: {meaning(result)}"]
    if result.status == "checked":  # a citation may lead elsewhere than the user thinks
        yield "against", [f"{fix.commit[:12] or 'a patch'} {fix.subject}" for fix in result.fixes]
    elif result.fixes[1:]:  # backporter may have added some itself
        yield "series", [_in_series(fix) for fix in result.fixes]
    if result.resolved_by:
        yield "resolved by", [result.resolved_by]
    yield "adapted", [_placed(each.path, each.message) for each in result.adaptations]
    yield "findings", [_placed(each.path, each.message, each.line) for each in result.findings]
    yield "conflicts", [_conflict(each) for each in result.conflicts]
    yield "missing", [f"{each.commit[:12]} {each.subject}" for each in result.missing_commits]
    if result.base_tree:
        checks = [
            f"{name} {in_words(state, CHECK_STATES)}" for name, state in result.checks.items()
        ]
        yield "checks", [", ".join(checks) + f" (sandbox: {result.sandbox or 'none'})"]
    for failure in result.check_failures:
        yield failure.check, failure.first_errors.splitlines() or failure.tail.splitlines()[-4:]
    if result.status == "done" or (result.status == "not_applicable" and result.layer_commit):
        yield "queue", result.queue_patches
        yield "layer", [result.layer_repo] if result.layer_repo else []
        commit = (result.landed_commit or "")[:12]
        where = f"{commit} on {result.published_ref}" if commit else "none: the files are written"
        where = where if result.published_ref else "not published"
        yield "commit", [where, f"committer {result.committer}"]
    if result.models:
        yield "model", [", then ".join(result.models), describe_usage(result.usage)]
    yield "output", [result.out, "report.html there is the page to review"] if result.out else []


def _in_series(fix: FixInfo) -> str:
    return f"{fix.commit[:12] or 'a patch'} {fix.subject}" + " (prerequisite)" * fix.prerequisite


def _conflict(conflict: Conflict) -> str:
    count = conflict.region_count
    extent = _counted(count, "region") if count else in_words(conflict.kind, CONFLICT_KINDS)
    return "; ".join(filter(None, [f"{conflict.path}: {extent}", conflict.reason]))


def _placed(path: str, message: str, line: int = 0) -> str:
    place = f"{path}:{line}" if line else path
    return f"{place}: {message}" if path else message


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _at_most(lines: Sequence[str]) -> Sequence[str]:
    if len(lines) <= _MOST_LINES:
        return lines
    return [*lines[: _MOST_LINES - 1], f"and {len(lines) - _MOST_LINES + 1} more in result.json"]
