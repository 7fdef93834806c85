"""The checks of names, by language.

For example:

    upstream adds:    if (len > MAX_NAME) return -1;
    the stable tree has no MAX_NAME:    NameProblem("MAX_NAME", line, "is not declared ...")
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from weakref import WeakKeyDictionary

from backporter_executor.git.store import Store
from backporter_executor.semantics.c.calls import misfit_calls
from backporter_executor.semantics.c.headers import lacking_headers
from backporter_executor.semantics.c.names import lacking_in_c
from backporter_executor.semantics.c.records import misplaced_fields, repeated_declarations
from backporter_executor.semantics.lookup import Lookup, NameProblem, added_items
from backporter_executor.semantics.python.names import lacking_in_python
from backporter_executor.semantics.removals import removed_but_used, stale_calls
from backporter_executor.semantics.resolution import (
    lacking_definitions,
    lacking_imports,
    lacking_locals,
    unused_imports,
)
from backporter_executor.semantics.versions import StableVersions
from backporter_executor.syntax.c.language import CPP, C
from backporter_executor.syntax.language import Language
from backporter_executor.syntax.python.language import PYTHON
from backporter_executor.syntax.source import Source

_Check = Callable[[Lookup, StableVersions], Iterator[NameProblem]]
_ANY_LANGUAGE = (lacking_locals, lacking_imports, removed_but_used, unused_imports)
_CHECKS: Mapping[Language, tuple[_Check, ...]] = {
    C: (lacking_in_c, misplaced_fields, lacking_locals, lacking_headers, removed_but_used),
    CPP: (lacking_in_c, lacking_locals, lacking_headers, removed_but_used),
    PYTHON: (lacking_in_python, *_ANY_LANGUAGE, lacking_definitions),
}
_answers: WeakKeyDictionary[Store, dict[Hashable, list[NameProblem]]] = WeakKeyDictionary()


def lacking_names(lookup: Lookup, stable: StableVersions) -> list[NameProblem]:
    """Each name once, at its first use. The judge asks what the merge has just asked."""
    files = frozenset(
        (each.path, len(each.after.tokens), *(upstream.change for upstream in each.upstreams))
        for each in lookup.stables
    )
    question = lookup.before_tree, lookup.after_tree, lookup.upstream_tree, files, stable.path
    answers = _answers.setdefault(lookup.store, {})
    if question not in answers:
        answers[question] = _lacking_names(lookup, stable)
    return list(answers[question])


def _lacking_names(lookup: Lookup, stable: StableVersions) -> list[NameProblem]:
    first: dict[str, NameProblem] = {}
    language = stable.after.language
    usual = () if language.blocks == "none" else (*_ANY_LANGUAGE, lacking_definitions)
    for check in _CHECKS.get(language, (*usual, _nowhere_mentioned)):
        for problem in check(lookup, stable):
            first.setdefault(problem.name, problem)
    return list(first.values())


def declared_otherwise(
    lookup: Lookup, stable: StableVersions
) -> Iterator[tuple[Source, NameProblem]]:
    """Uses that do not fit the stable tree's declarations, each with the file that it is in."""
    if stable.after.language is C:
        yield from misfit_calls(lookup, stable)
        yield from ((stable.after, problem) for problem in repeated_declarations(stable))
    elif stable.after.language.blocks != "none":
        yield from stale_calls(lookup, stable)


def _nowhere_mentioned(lookup: Lookup, stable: StableVersions) -> Iterator[NameProblem]:
    """A word that upstream's file had before the fix, and that no stable file has."""
    lines = {item.line for _, _, item in added_items(stable)}
    own = {each.name for _, _, item in added_items(stable) for each in item.declares}
    language = stable.after.language
    for token in (token for token in stable.after.tokens if token.line in lines):
        word, line = token.text, token.line
        if language.is_standard_name(word) or not language.is_name(word) or word in own:
            continue
        is_theirs = any(each.old.mentions(word) for each in stable.upstreams)
        if is_theirs and not stable.before.mentions(word) and not lookup.is_mentioned(word):
            yield NameProblem(word, line, "is nowhere in the stable tree")
