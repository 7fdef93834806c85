"""Signs that a faithful edit is in the wrong place, or not in every place that needs it.

For example:

    the stable file has the flawed lines in both read_v1() and read_v2(), and upstream only in one
    the result mends that one    UNFIXED_COPY
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from backporter_executor.assurance import thresholds
from backporter_executor.assurance.doubts.flaws import Run, unmended_starts
from backporter_executor.assurance.doubts.twins import Hunk
from backporter_executor.assurance.replay.correspondence import Correspondence
from backporter_executor.assurance.replay.replay import Doubt, Replay, ReplayedEdit, StatementEdit
from backporter_executor.semantics.sections import Sections, SectionStatement, function_of
from backporter_executor.semantics.versions import UpstreamVersions
from backporter_executor.syntax.model import Statement, short_name
from backporter_executor.syntax.source import Source

_STATEMENT_LINE = re.compile(r"\s*[^\s*/].*[;{]\s*|\s*(if|for|while) *\(.*")


class _Heading(NamedTuple):
    name: str  # of the definition that a hunk's @@ line names
    agrees: bool


def placement_doubts(
    upstream: UpstreamVersions, key: str, replayed: Replay, fixed: Sections, result: Sections
) -> Iterator[Doubt]:
    """`fixed` is upstream's file after the fix, and `result` the stable file with the fix in it."""
    match = replayed.match
    for placed in replayed.placed if match.upstream else ():
        removed, added = placed.edit
        first = added[0] if added else match.upstream[removed.start]
        near = match.upstream[removed.start if removed else max(removed.start - 1, 0)]
        heading = _heading(upstream, near)
        scope = [result[key]] if heading else result.values()
        is_new_type = not removed and first.kind == "type"  # it mends none of the lines beside it
        if heading and not heading.agrees:
            yield Doubt("OTHER_BLOCK", first, f"the patch puts it in {heading.name}")
        elif not removed and (reason := _why_unanchored(upstream, match, removed.start)):
            yield Doubt("UNSURE_PLACE", first, reason)
        elif key and (returning := _return_of_other_type(upstream, match, added)):
            yield Doubt("DECLARED_OTHERWISE", returning, "this function returns another type here")
        elif not is_new_type and (
            copy := _unfixed_copy(upstream, placed, match, fixed.values(), scope)
        ):
            reason = f"the lines that it mends are also at line {copy.line}, unchanged"
            yield Doubt("UNFIXED_COPY", first, reason, copy.line)
        elif key and upstream.is_partial:
            hunk = Hunk(match.upstream, placed.edit)
            is_named = hunk.shows_function or (
                heading and heading.name == short_name(function_of(key))
            )
            if twin := hunk.twin_in([result[key]] if is_named else _functions(result)):
                reason = f"the patch may be meant for the like code at line {twin.line}"
                yield Doubt("UNSURE_PLACE", first, f"{reason}: give upstream's commit", near.line)


def _functions(sections: Sections) -> list[list[SectionStatement]]:
    return [items for key, items in sections.items() if key]


def has_code_in_comments(upstream: UpstreamVersions) -> bool:
    """Whether a hunk of a patch was laid inside a comment, where its edit would go unseen."""
    if not upstream.is_partial:
        return False
    old, new = (
        {line for comment in side.comments for line in comment.text.split("\n")[1:]}
        for side in (upstream.old, upstream.new)
    )
    return any(map(_STATEMENT_LINE.fullmatch, old ^ new))


def _unfixed_copy(
    upstream: UpstreamVersions,
    placed: ReplayedEdit,
    match: Correspondence,
    fixed: Iterable[Sequence[SectionStatement]],
    result: Iterable[Sequence[SectionStatement]],
) -> SectionStatement | None:
    reach = thresholds.COPY_CONTEXT_IN_PATCH if upstream.is_partial else thresholds.COPY_CONTEXT
    flawed, mended = _windows(placed.edit, match, reach)
    ours = _copies(flawed, mended, result)
    # Nothing in a patch says that upstream has like lines elsewhere and leaves them alone.
    if upstream.is_partial:
        return ours[-1] if ours else None
    is_unknown = len(flawed) > 1 and len(ours) > len(_copies(flawed, mended, fixed))
    return ours[-1] if is_unknown else None


def _return_of_other_type(
    upstream: UpstreamVersions, match: Correspondence, added: Sequence[SectionStatement]
) -> SectionStatement | None:
    returning = next((item for item in added if item.words[0] == "return"), None)
    if returning is None:
        return None
    theirs, ours = (
        returning.language.return_type(side[0].words) for side in (match.upstream, match.stable)
    )
    is_changed_by_fix = any(item.depth == 0 for item in added)
    return returning if theirs and ours and theirs != ours and not is_changed_by_fix else None


def _why_unanchored(upstream: UpstreamVersions, match: Correspondence, at: int) -> str | None:
    beside = (index for index in (at - 1, at) if 0 <= index < len(match.upstream))
    # With no grammar to show blocks, only equal lines on both sides make a place.
    if upstream.old.language.blocks == "none" and not all(map(match.is_exact, beside)):
        return "the lines around it differ here"
    if _is_beside_a_stock_comment(upstream, match.upstream, at):
        return "on one side the patch shows only comment lines that this file has many of"
    return None


def _is_beside_a_stock_comment(
    upstream: UpstreamVersions, old: Sequence[SectionStatement], at: int
) -> bool:
    """Whether the context after an insertion, such as `/**`, could lead in to any statement."""
    if not 0 < at < len(old) or old[at].is_known or not old[at - 1].is_known:
        return False
    source, line = upstream.old, old[at - 1].line
    end = next((end for _, end in upstream.change.known_lines or () if line <= end), 0)
    cut = next((each for each in source.comments if line < each.line <= end < each.end_line), None)
    if cut is None:
        return False
    shown = "\n".join(cut.text.split("\n")[: end - cut.line + 1]) + "\n"
    return sum(each.text.startswith(shown) for each in source.comments) > 1


def _windows(edit: StatementEdit, match: Correspondence, reach: int) -> tuple[Run, Run]:
    """The place before and after an edit, with the statements beside it that both sides have."""
    removed = edit.removed

    def is_shared(index: int) -> bool:
        if not match.is_exact(index):
            return False
        item = match.upstream[index]
        return item.is_known and not item.is_body_mark  # a copy may be in any function

    before = takewhile(is_shared, reversed(range(removed.start - reach, removed.start)))
    after = takewhile(is_shared, range(removed.stop, removed.stop + reach))
    above, gone, below = (
        [match.upstream[index].words for index in sorted(each)] for each in (before, removed, after)
    )
    return [*above, *gone, *below], [*above, *(item.words for item in edit.added), *below]


def _copies(
    flawed: Run, mended: Run, sections: Iterable[Sequence[SectionStatement]]
) -> list[SectionStatement]:
    return [
        items[start]
        for items in sections
        for start in unmended_starts(flawed, mended, [item.words for item in items])
    ]


def _heading(upstream: UpstreamVersions, item: SectionStatement) -> _Heading | None:
    """None where a patch's heading says nothing: it names a definition that starts further up."""
    change = upstream.change
    for (start, end), heading in zip(change.known_lines or (), change.headings, strict=False):
        if item.is_known and item.line <= end:  # it may start before the hunk
            heads = [head for head in _heads_around(upstream.old, item.line) if head.line <= start]
            if heads and (name := upstream.old.language.defined_in_heading(heading)):
                return _Heading(name, any(name in head.words for head in heads))
            break
    return None


def _heads_around(source: Source, line: int) -> Iterator[Statement]:
    """The heads of the functions, classes and structs that hold `line`."""
    statements = source.statements
    if source.language.blocks == "braces" and (function := source.function_at(line)):
        yield statements[function.statements.start]
    index = next((i for i, each in enumerate(statements) if each.end_line >= line), -1)
    while index >= 0:
        head = statements[index]
        if head.kind in ("function", "type"):
            yield head
        index = head.parent
