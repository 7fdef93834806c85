"""The statements by which a copy of the code that a fix mends can be known.

For example:

    n = size(p);
    + if (n > max) return;      the flaw is `n = size(p); copy(to, p, n);`, with as many statements
    copy(to, p, n);             around them as it takes not to be an idiom
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile

from msgspec import Struct

from backporter_executor.assurance import thresholds
from backporter_executor.base.sequences import Edit, cut, differences
from backporter_executor.semantics.sections import (
    TOP_LEVEL,
    SectionStatement,
    comparison_keys,
    function_of,
)
from backporter_executor.semantics.versions import StableVersions
from backporter_executor.syntax.language import Language
from backporter_executor.syntax.model import Words, short_name
from backporter_executor.syntax.source import Source

Items = Sequence[SectionStatement]
Run = list[Words]


class Flaw(Struct, frozen=True, dict=True):
    path: str
    language: Language
    function: str
    quoted: str
    # The same place before and after the fix, as upstream and the stable file word it.
    forms: Sequence[tuple[Run, Run]]
    core: range  # in upstream's form: what the fix removes, or else the statement that it guards

    def may_be_in(self, data: bytes) -> bool:
        """A quick test, which spares most files a parse."""
        for (flawed, _), names in zip(self.forms, self._names, strict=True):
            if all(name in data for name in names):
                # Not all need be found as text: a comment or other quotes may be in the way.
                text = b"".join(data.split())
                bare = (b"".join("".join(words).encode("latin-1").split()) for words in flawed)
                if sum(each.rstrip(b";") not in text for each in bare) <= len(flawed) // 3:
                    return True
        return False

    def lines_in(self, source: Source) -> list[int]:
        """The first line of each copy."""
        lines = set()
        for (flawed, mended), names in zip(self.forms, self._names, strict=True):
            part = source.excerpt_mentioning(names[0].decode("latin-1"))
            words = [each.words for each in part.statements]
            lines |= {part.statements[n].line for n in unmended_starts(flawed, mended, words)}
        return sorted(lines)

    @property
    def telltales(self) -> list[set[str]]:
        """A copy has all the words of one of these sets."""
        return [{name.decode("latin-1") for name in names[:2]} for names in self._names]

    @cached_property
    def _names(self) -> list[list[bytes]]:
        """The longest first, as it is likely to be the rarest. Data has values in their place."""
        found = []
        for flawed, _ in self.forms:
            run = sorted({word for words in flawed for word in words if "\n" not in word})
            names = [*filter(self.language.is_name, run)] or [max(run, key=len, default="")]
            found.append(sorted((x.encode("latin-1") for x in names), key=lambda x: (-len(x), x)))
        return found


def flaws_of(stable: StableVersions) -> Iterator[Flaw]:
    for upstream in stable.upstreams:
        old, new = upstream.split(stable.splitter)
        for key in old:
            ours = stable.old_sections.get(key, ()), stable.new_sections.get(key, ())
            own_forms = list(_forms(key, *ours))
            for item, form, core in _forms(key, old[key], new.get(key, ())):
                same = [
                    own for other, own, _ in own_forms if other.words == item.words and own != form
                ]
                name, forms = short_name(function_of(key)), [form, *same[:1]]
                yield Flaw(stable.path, item.language, name, item.quoted, forms, core)


def _forms(
    key: str, old: Items, new: Items
) -> Iterator[tuple[SectionStatement, tuple[Run, Run], range]]:
    """For each edit that can be a flaw: its first statement, its two forms, and its core."""
    for edit in differences(comparison_keys(old), comparison_keys(new)):
        edited = [*cut(old, edit.removed), *cut(new, edit.added)]
        if _mends_something(key, edit, edited) and (around := _surroundings(old, edit.removed)):
            before, after = around
            sides = cut(old, edit.removed), cut(new, edit.added)
            flawed, mended = ([x.words for x in (*before, *side, *after)] for side in sides)
            start = min(len(before), len(flawed) - 1)
            yield edited[0], (flawed, mended), range(start, start + max(len(edit.removed), 1))


def _mends_something(key: str, edit: Edit, edited: Items) -> bool:
    """Outside functions, an import or a new declaration is only a means to the mend."""
    if any(item.is_mark or item.kind == "import" for item in edited):
        return False
    if key != TOP_LEVEL or edited[0].language.blocks == "none":
        return True
    return bool(edit.removed and edit.added) or edited[0].kind == "condition"


def _surroundings(old: Items, removed: range) -> tuple[Items, Items] | None:
    """The fewest statements on each side that make the place distinctive, if any do.

    A function's head comes last, since a copy may have another name.
    """
    limit = thresholds.COPY_CONTEXT_IN_PATCH

    def shown(items: Items) -> list[SectionStatement]:
        return list(takewhile(lambda item: item.is_known and not item.is_mark, items[:limit]))

    above, below = shown(old[: removed.start][::-1]), shown(old[removed.stop :])
    for reach in range(thresholds.COPY_CONTEXT, limit + 1):
        before, after = above[:reach][::-1], below[:reach]
        if _size([*before, *cut(old, removed), *after]) >= thresholds.COPY_WORDS:
            return before, after
    before = [item for item in old[: removed.start] if not item.is_body_mark]
    whole = [*before, *cut(old, removed), *old[removed.stop :]]
    is_small = len(whole) <= 2 * limit and all(x.is_known and not x.is_mark for x in whole)
    if is_small and _size(whole) >= thresholds.COPY_WORDS_IF_WHOLE:
        return before, old[removed.stop :]
    return None


def _size(items: Items) -> int:
    return sum(len(item.words) for item in items)


def unmended_starts(flawed: Run, mended: Run, words: Run) -> list[int]:
    """Where `flawed` begins. An insertion at its very start or end leaves it within `mended`."""
    fixed = {start + n for start in _starts(mended, words) for n in range(len(mended))}
    return [n for n in _starts(flawed, words) if not fixed.issuperset(range(n, n + len(flawed)))]


def _starts(run: Run, words: Run) -> list[int]:
    return [
        n for n, each in enumerate(words) if [each] == run[:1] and words[n : n + len(run)] == run
    ]
