"""A declaration that the fix copies from another type has the wording of that one here.

    upstream                               stable
    struct options { short retries_left; }  struct options { long retries_left; }
    struct link { + short retries_left; }   struct link { long retries_left; }      the result

A `short` could not hold what is copied into it.
"""

from backporter_executor.resolve.code.draft import Added, Word
from backporter_executor.resolve.code.units import UnitFile
from backporter_executor.resolve.code.wording import is_distinctive

RULE = "idiom"
MESSAGE = "a new field has the type that its namesake has here"


def retyped(old: UnitFile, new: UnitFile, stable: UnitFile, index: int) -> Added | None:
    """What the new unit `index` becomes, if it is such a copy."""
    unit = new.units[index]
    if unit.key not in old.places or unit.key in stable.places:
        return None
    # Two fields with a name as common as `size` need not have anything to do with each other.
    if not is_distinctive([name := _field(new, index)]):
        return None
    theirs, ours = (_declarations(code, name) for code in (old, stable))
    if not len(theirs) == len(ours) == 1:
        return None
    first, *rest = map(Word, stable.units[ours[0]].words)
    tokens = stable.units[ours[0]].tokens[1:]
    words = (word._replace(stable=token) for word, token in zip(rest, tokens, strict=True))
    return Added(index, [first._replace(new=unit.tokens[0]), *words], None)


def _declarations(code: UnitFile, name: str) -> list[int]:
    return [
        n for n, unit in enumerate(code.units) if name in unit.words and _field(code, n) == name
    ]


def _field(code: UnitFile, index: int) -> str:
    """The name of the one field that a unit declares, with no value."""
    if code.function_of(range(index, index + 1)) or code.enclosing(index)[0] < 0:
        return ""
    names = list(code.language.declared(code.statement_of(index)))
    is_plain = {"=", "("}.isdisjoint(code.units[index].words)
    return names[0] if len(names) == 1 and is_plain and names[0] in code.units[index].words else ""
