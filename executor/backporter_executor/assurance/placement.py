"""Signs that a faithful edit is in the wrong place, or not in every place that needs it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from backporter_executor.assurance.correspondence import Correspondence
from backporter_executor.assurance.replay import Doubt, Hunk, Placed, Replay
from backporter_executor.assurance.sections import Item, Sections
from backporter_executor.assurance.versions import Upstream
from backporter_executor.syntax import c_heads, c_tokens
from backporter_executor.syntax.source import Source

_CONTEXT = 2
_PATCH_CONTEXT = 6  # all that a patch is likely to show

_Words = tuple[str, ...]


def placement_doubts(
    upstream: Upstream, key: str, replayed: Replay, fixed: Sections, result: Sections
) -> Iterator[Doubt]:
    """`fixed` is upstream's file after the fix, and `result` the stable file with the fix in it."""
    for placed in replayed.placed:
        hunk, old = placed.hunk, replayed.match.upstream
        first = hunk.added[0] if hunk.added else old[hunk.removed.start]
        if not old:
            continue
        heading = _heading(upstream, old[max(hunk.removed.start - (not hunk.removed), 0)].line)
        if heading and not heading[1]:
            yield Doubt("OTHER_BLOCK", first, f"the patch puts it in {heading[0]}")
        elif copy := _other_copy(
            upstream, placed, replayed, fixed, result, key if heading else None
        ):
            reason = f"the lines that it mends are also at line {copy.line}, unchanged"
            yield Doubt("UNFIXED_COPY", first, reason, copy.line)


def _other_copy(
    upstream: Upstream,
    placed: Placed,
    replayed: Replay,
    fixed: Sections,
    result: Sections,
    key: str | None,
) -> Item | None:
    reach = _PATCH_CONTEXT if upstream.is_partial else _CONTEXT
    window = _window(placed.hunk, replayed.match, reach)
    ours = list(_occurrences(window, result.values() if key is None else [result.get(key, [])]))
    # A patch shows nothing of what upstream's file holds besides the hunks.
    own = [replayed.items[max(placed.replaced.start - reach, 0) :][: len(placed.items) + 2 * reach]]
    theirs = list(_occurrences(window, own if upstream.is_partial else fixed.values()))
    return ours[-1] if len(ours) > len(theirs) else None


def _window(hunk: Hunk, match: Correspondence, reach: int) -> list[_Words]:
    """What the hunk removes, with the statements beside it that both sides have."""
    old, start, stop = match.upstream, hunk.removed.start, hunk.removed.stop
    while (
        start > hunk.removed.start - reach and match.is_exact(start - 1) and old[start - 1].is_known
    ):
        start -= 1
    while stop < hunk.removed.stop + reach and match.is_exact(stop) and old[stop].is_known:
        stop += 1
    return [item.words for item in old[start:stop]]


def _occurrences(window: Sequence[_Words], sections: Iterable[Sequence[Item]]) -> Iterator[Item]:
    for items in sections if window else ():
        for index, item in enumerate(items):
            if item.words == window[0] and window == [
                i.words for i in items[index:][: len(window)]
            ]:
                yield item


def _heading(upstream: Upstream, line: int) -> tuple[str, bool] | None:
    """The definition that a hunk's heading names, and whether `line` lies in it.

    None where the heading says nothing: Git names the last definition that starts before the hunk.
    """
    change = upstream.change
    for (start, end), heading in zip(change.known_lines or (), change.headings, strict=False):
        if start < line <= end:
            heads = [each for each in _heads_around(upstream.old, line) if each[0] <= start]
            if heads and (name := _defined_in(heading, upstream.old)):
                return name, any(name in words for _, words in heads)
    return None


def _heads_around(source: Source, line: int) -> Iterator[tuple[int, _Words]]:
    """The definitions that hold `line`: where each starts, and its head."""
    statements = source.statements
    index = next((i for i, each in enumerate(statements) if each.end_line >= line), -1)
    while index >= 0:
        each = statements[index]
        if each.words[0] in ("def", "async", "class") or each.words[-1] == "{":
            yield (
                each.end_line if source.language == "python" else _name_line(source, index),
                each.words,
            )
        elif (function := source.function_at(line)) and function.statements.start == index:
            yield each.line, each.words
        index = each.parent


def _name_line(source: Source, index: int) -> int:
    head = source.statements[index]
    function = source.function_at(head.line)
    if function and function.statements.start != index and head.words == ("{",):
        return head.line
    lines = source.data.split(b"\n", head.end_line)[head.line - 1 : head.end_line]
    return head.line + next((n for n, text in enumerate(lines) if b"(" in text), 0)


def _defined_in(heading: str, source: Source) -> str:
    words = [token.text for token in c_tokens.tokenize(heading) if token.kind != "comment"]
    if source.language == "python":
        return next((b for a, b in pairwise(words) if a in ("def", "class")), "")
    if source.language == "lines" or ";" in words:
        return ""
    name = c_heads.function_name(words) or (words[-1:] == ["{"] and c_heads.record_name(words))
    return c_tokens.tokenize(name)[-1 - name.endswith(")")].text if name else ""
