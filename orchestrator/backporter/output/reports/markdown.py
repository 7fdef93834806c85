"""report.md, for a pull request or a CI summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from backporter.output.reports import verdict
from backporter.output.reports.grid import Grid, cell_text
from backporter.output.result import Result
from backporter_api.text import one_line

_MAX_ITEMS = 30


def job_markdown(result: Result) -> str:
    checks = ", ".join(
        f"{_code(name)} {verdict.in_words(state, verdict.CHECK_STATES)}"
        for name, state in result.checks.items()
    )
    lines = [f"## {_code(verdict.title_of(result))}: {verdict.headline(result)}", ""]
    lines += [_code(result.reason), ""]
    if result.assurance:
        lines.append(f"- Assurance: **{verdict.rating(result)}** ({verdict.meaning(result)})")
    if result.resolved_by:
        lines.append(f"- Resolved by: {result.resolved_by}")
    for fix in result.fixes:
        label = "Prerequisite" if fix.prerequisite else "Fix"
        lines.append(f"- {label}: {_code(f'{fix.commit[:12]} {fix.subject}')}")
    lines.append(f"- Checks: {checks} (sandbox: {result.sandbox or 'none'})")
    lines += _section("Findings", [(each.path, each.message) for each in result.findings])
    lines += _section("Adapted", [(each.path, each.message) for each in result.adaptations])
    conflicts = [
        (each.path, verdict.in_words(each.kind, verdict.CONFLICT_KINDS))
        for each in result.conflicts
    ]
    lines += _section("Open conflicts", conflicts)
    missing = [(each.commit[:12], each.subject) for each in result.missing_commits]
    return "\n".join([*lines, *_section("Missing commits", missing), ""])


def batch_markdown(results: Sequence[Result]) -> str:
    grid, lines = Grid.of(results), []
    if grid:
        rows = ([_cell(title), *map(cell_text, cells)] for title, cells in grid.rows.items())
        lines += _table(["CVE", *map(_cell, grid.branches)], rows)
    listed = (
        [
            _cell(verdict.title_of(result)),
            _cell(" ".join(filter(None, (result.recipe, result.onto if grid else "")))),
            verdict.headline(result),
            verdict.rating(result),
            _cell(verdict.first_doubt(result)),
        ]
        for result in verdict.by_urgency(results)
    )
    headings = ["CVE", "Where" if grid else "Recipe", "Result", "Assurance", "Note"]
    return "\n".join([*lines, *_table(headings, listed)])


def _table(headings: list[str], rows: Iterable[list[str]]) -> list[str]:
    head, *body = (f"| {' | '.join(cells)} |" for cells in (headings, *rows))
    return [head, "|---" * len(headings) + "|", *body, ""]


def _cell(text: str) -> str:
    return _code(text).replace("|", "\\|")


def _section(title: str, items: Sequence[tuple[str, str]]) -> Iterator[str]:
    if items:
        yield from ("", f"### {title}", "")
    for place, text in items[:_MAX_ITEMS]:
        yield f"- {' '.join(filter(None, map(_code, (place, text))))}"
    if len(items) > _MAX_ITEMS:
        yield f"- and {len(items) - _MAX_ITEMS} more in result.json"


def _code(text: str) -> str:
    """Only inside a code span is text safe from links, HTML and @mentions."""
    line = one_line(text, 600)
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    pad = " " if len(fence) > 1 else ""
    return line and f"{fence}{pad}{line}{pad}{fence}"
