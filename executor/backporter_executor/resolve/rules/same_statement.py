"""One statement that both sides changed, in different parts of it."""

from collections.abc import Mapping

from backporter_executor.resolve.code.units import Code
from backporter_executor.resolve.code.writing import Word
from backporter_executor.resolve.spans import differences
from backporter_executor.syntax.align import align

RULE = "same-statement"
MESSAGE = "the statement differs here in a part that the fix does not touch, which is kept"


def merge_words(
    files: tuple[Code, Code, Code], units: tuple[int, int, int], renames: Mapping[str, str]
) -> list[Word] | None:
    """The old, new and stable unit merged, if the words around each of upstream's edits agree."""
    old, new, stable = (code.units[n] for code, n in zip(files, units, strict=True))
    before, after = ([renames.get(w, w) for w in unit.words] for unit in (old, new))
    place = dict(align(before, stable.words)) | {-1: -1, len(before): len(stable.words)}
    kept = dict(align(before, after))
    ours = [
        Word(text, stable=token) for text, token in zip(stable.words, stable.tokens, strict=True)
    ]
    for i, n in kept.items():
        if i in place:
            ours[place[i]] = ours[place[i]]._replace(old=old.tokens[i], new=new.tokens[n])
    for removed, added in reversed(differences(before, after)):
        start = place.get(removed.start - 1)
        around = range(removed.start - 1, removed.stop + 1)
        if start is None or any(place.get(i) != start + n for n, i in enumerate(around)):
            return None
        ours[start + 1 : start + 1 + len(removed)] = [
            Word(after[n], new=new.tokens[n]) for n in added
        ]
    return ours
