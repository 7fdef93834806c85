"""Upstream's statements in the stable file's words: its names, and its idioms.

    upstream    fail(ctx, size)
    here        report(ctx->user, length)    by the idiom of `fail`, and `length` for `size`

The function around an edit is asked first. The whole file is asked only about a name that the
stable file never uses.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from backporter_executor.base.sequences import Edit, cut
from backporter_executor.resolve.code.draft import Word
from backporter_executor.resolve.code.import_list import ImportList
from backporter_executor.resolve.code.pairing import Pairing
from backporter_executor.resolve.code.units import UnitFile
from backporter_executor.resolve.rules import idioms, renames
from backporter_executor.resolve.rules.idioms import Idiom, Idioms
from backporter_executor.resolve.rules.renames import Renames, renamed
from backporter_executor.syntax.expressions import ACCESS
from backporter_executor.syntax.model import Unit

RULES = frozenset({renames.RULE, idioms.RULE})


class Vocabulary(NamedTuple):
    """What bears on one edit."""

    names: Renames
    idioms: Sequence[Idiom]

    def words(self, unit: Unit) -> list[Word]:
        """Each has its token in `unit` as its `new`, unless an idiom brought it."""
        pairs = zip(renamed(unit.words, self.names), unit.tokens, strict=True)
        return idioms.rewritten([Word(word, new=token) for word, token in pairs], self.idioms)

    def key(self, unit: Unit) -> tuple[str, ...]:
        words = [Word(word) for word in renamed(unit.key, self.names)]
        return tuple(word.text for word in idioms.rewritten(words, self.idioms))

    def reasons(self) -> Iterator[tuple[str, str]]:
        if self.names:
            yield renames.RULE, renames.message(self.names)
        yield from ((idioms.RULE, str(idiom)) for idiom in self.idioms)


class Learner:
    def __init__(
        self, old: UnitFile, new: UnitFile, stable: UnitFile, edits: Sequence[Edit]
    ) -> None:
        self._old, self._new, self._stable, self._edits = old, new, stable, edits
        self._learned: dict[Pairing, tuple[Renames, Idioms]] = {}

    def vocabulary(self, pairing: Pairing, edit: Edit) -> Vocabulary:
        units = *cut(self._old.units, edit.removed), *cut(self._new.units, edit.added)
        used = renames.names_in(self._new.language, units)
        names, phrases = self._learn(pairing)
        if any(self._is_upstreams_own(name.lstrip(".")) for name in used):
            file_names, file_phrases = self._learn(self._whole_file)
            wider = {p: i for p, i in file_phrases.items() if any(map(self._is_upstreams_own, p))}
            others = {a: b for a, b in file_names.items() if self._is_upstreams_own(a.lstrip("."))}
            names, phrases = {**others, **names}, {**phrases, **wider}
        names = {**self._with_our_prefixes(units), **names}
        phrases = {p: idiom for p, idiom in phrases.items() if used.issuperset(_names_of(p))}
        # To swap the name of a call whose arguments differ too would pass the wrong ones.
        called = {_names_of(phrase)[0] for phrase in phrases}
        return Vocabulary(
            {
                a: b
                for a, b in names.items()
                if a in used - called and b not in used and self._has_members(a, b, units)
            },
            [idiom for idiom in phrases.values() if idiom and self._is_usable(idiom, pairing)],
        )

    def _with_our_prefixes(self, units: Sequence[Unit]) -> Renames:
        """Functions that the stable file calls only by the prefix that it has for their kin."""
        found = {}
        for name in _called(units) - self._our_calls[0]:
            stem = name.partition("_")[2] or name
            kin = {each for each in self._our_calls[1] if each.endswith(stem)}
            if kin and len(ours := kin & renames.by_prefix(name, self._file_names)) == 1:
                found[name] = ours.pop()
        return found

    @cached_property
    def _our_calls(self) -> tuple[set[str], set[str]]:
        """The functions that the stable file calls, and those of them that upstream's does not."""
        ours = _called(self._stable.units)
        return ours, ours - _called(self._new.units)

    @property
    def _file_names(self) -> Renames:
        return self._learn(self._whole_file)[0]

    def _learn(self, pairing: Pairing) -> tuple[Renames, Idioms]:
        if pairing not in self._learned:
            names = renames.find_renames(pairing)
            self._learned[pairing] = names, idioms.find_idioms(pairing, names)
        return self._learned[pairing]

    def _is_upstreams_own(self, name: str) -> bool:
        return self._old.source.mentions(name) and not self._stable.source.mentions(name)

    def _has_members(self, name: str, other: str, units: Sequence[Unit]) -> bool:
        """That `io.ReadAll` is `ioutil.ReadAll` here says nothing about `io.Copy`."""
        if name not in ImportList(self._old).names:
            return True
        return _members(name, units) <= _members(other, self._stable.units)

    def _is_usable(self, idiom: Idiom, pairing: Pairing) -> bool:
        """Whether the variables that it passes are known in this function too."""
        ours = renames.names_in(self._new.language, cut(pairing.stable.units, pairing.ours))
        return all(name in ours or name.isupper() for name in idiom.variables(self._new.language))

    @cached_property
    def _whole_file(self) -> Pairing:
        theirs, ours = range(len(self._old.units)), range(len(self._stable.units))
        return Pairing(self._old, self._stable, theirs, ours, [e.removed for e in self._edits])


def _called(units: Sequence[Unit]) -> set[str]:
    pairs = (pair for unit in units for pair in pairwise(renames.with_roles(unit.words)))
    return {name for name, after in pairs if after == "(" and name.isidentifier()}


def _members(name: str, units: Sequence[Unit]) -> set[str]:
    triples = (
        t for unit in units for t in zip(unit.words, unit.words[1:], unit.words[2:], strict=False)
    )
    return {member for root, access, member in triples if root == name and access in ACCESS}


def _names_of(phrase: Sequence[str]) -> list[str]:
    return [name for name in renames.with_roles(phrase) if name not in ACCESS]
