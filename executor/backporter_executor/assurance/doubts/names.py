"""Names that the backport uses, and that the stable tree lacks or declares otherwise.

For example:

    the result adds    if (n > MAX_NAME)    and no stable file has MAX_NAME    MISSING_NAME
"""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from backporter_executor.assurance.replay.joining import Part, joined
from backporter_executor.base.findings import Finding
from backporter_executor.semantics.lookup import FROM_A_LIBRARY, Lookup, NameProblem
from backporter_executor.semantics.names import declared_otherwise, lacking_names
from backporter_executor.semantics.removals import users_elsewhere
from backporter_executor.semantics.sections import finding_at
from backporter_executor.semantics.toolchains import newer_than_toolchain, taken_up_since
from backporter_executor.semantics.versions import StableVersions
from backporter_executor.syntax.source import Source


def missing_names(lookup: Lookup) -> list[Part]:
    parts: list[Part] = []
    for stable in lookup.stables:
        checks = newer_than_toolchain, taken_up_since, lacking_names
        problems = (each for check in checks for each in check(lookup, stable))
        lacks = ((stable.after, lack) for lack in {x.name: x for x in problems}.values())
        parts += _parts("MISSING_NAME", lacks)
        parts += _parts("MISSING_NAME", users_elsewhere(lookup, stable))
        parts += _parts("DECLARED_OTHERWISE", declared_otherwise(lookup, stable))
    return parts


def missing_names_in_tests(lookup: Lookup, tests: Sequence[StableVersions]) -> list[Finding]:
    """These only inform, as all that is said about tests does."""
    trees = lookup.before_tree, lookup.after_tree
    wider = Lookup(lookup.store, *trees, [*lookup.stables, *tests], lookup.upstream_tree)
    lacks = ((each.after, lack) for each in tests for lack in lacking_names(wider, each))
    return [replace(each, about_code=False) for each in joined([*_parts("TEST_LACKS_NAME", lacks)])]


def _parts(code: str, lacks: Iterable[tuple[Source, NameProblem]]) -> Iterator[Part]:
    """A name is told once for all files, and a file's names that lack for one reason together.

    A build clears a library's name only in the files that it read, so each file tells its own.
    """
    for source, (name, line, reason) in lacks:
        finding = finding_at(source, line, code, f"{name} {reason}")
        cause = None if reason == FROM_A_LIBRARY else (name, reason)
        yield Part(
            finding, f"the same goes for {name} at line {line}", (code, source.path, reason), cause
        )
