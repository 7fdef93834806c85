"""Names that mean something where upstream uses them, and nothing or something else here.

    errors.Is(err, ErrGone)    upstream's file imports `errors`, and the stable file does not
    if (!trusted)              a local upstream; here only a header's function has that name

The same lookup is made in both trees. A name that it cannot find upstream either, such as a
library's or an inherited one, is no sign of drift and is passed over.
"""

import posixpath
from collections.abc import Iterator

from backporter_executor.git.search import grep
from backporter_executor.semantics.definitions import CALLABLE, Definition
from backporter_executor.semantics.functions import Body
from backporter_executor.semantics.lookup import Lookup, NameProblem, added_items
from backporter_executor.semantics.neighbours import module_of
from backporter_executor.semantics.sections import SectionStatement
from backporter_executor.semantics.thresholds import DEFINING_FILES
from backporter_executor.semantics.uses import (
    Use,
    first_plain_use,
    imported_names,
    new_uses,
    uses_in,
)
from backporter_executor.semantics.versions import StableVersions, UpstreamVersions
from backporter_executor.syntax.model import WILDCARD, Words
from backporter_executor.syntax.path_kinds import kind_of
from backporter_executor.syntax.source import Source

_VALUES = ("variable", "field", "constant", "macro", "enumerator")
_ENOUGH_TO_TELL = 4096  # bytes of a search's output, where one hit answers the question


def lacking_locals(lookup: Lookup, stable: StableVersions) -> Iterator[NameProblem]:
    for upstream in stable.upstreams:
        _, new = upstream.split(stable.splitter)
        theirs = {key: Body(items) for key, items in new.items()}
        for key, index, item, use in new_uses(stable):
            if not key or key not in new or use.owner:
                continue
            same = [i for i, each in enumerate(new[key]) if each.words == item.words]
            is_local = same and all(theirs[key].declaration(i, use.name) is not None for i in same)
            if is_local and stable.bodies[key].declaration(index, use.name) is None:
                kinds = {each.kind for each in lookup.result.defined_in(stable.path, use.name)}
                if not kinds.intersection(_VALUES) and not _was_borrowed(stable, key, use.name):
                    yield NameProblem(use.name, item.line, "is a local that only upstream declares")


def _was_borrowed(stable: StableVersions, key: str, name: str) -> bool:
    """Whether the stable function already had it as a value from outside."""
    items = [each for each in stable.old_sections[key] if name in each.words]
    is_used = any(
        (
            Use(name, "", False) in uses_in(each.language, each.words)
            and each.words[each.words.index(name) + 1 :][:1] != ("(",)
        )
        or Use(name, "", True) in uses_in(each.language, each.words)
        for each in items
    )
    return is_used and not any(name in each.language.declared(each) for each in items)


def lacking_imports(lookup: Lookup, stable: StableVersions) -> Iterator[NameProblem]:
    language, imported = stable.after.language, imported_names(stable.after)
    theirs = {name for each in stable.upstreams for name in imported_names(each.new)}
    is_partial = any(each.is_partial for each in stable.upstreams)
    for key, index, item, use in new_uses(stable):
        name = use.name
        # A patch does not show upstream's imports, but only a package can stand unbound here.
        is_package = is_partial and language.imports_packages and use.is_qualifier
        if (
            use.owner
            or item.kind == "import"
            or name in imported
            or not (name in theirs or is_package)
        ):
            continue
        is_local = stable.bodies[key].declaration(index, name) is not None
        if not is_local and not _is_in_reach(lookup, stable, name):
            yield NameProblem(name, item.line, "is not imported in this file")
    for _, _, item in added_items(stable):
        if item.kind == "import":
            yield from _unknown_module(lookup, stable, item)


def _is_in_reach(lookup: Lookup, stable: StableVersions, name: str) -> bool:
    """Whether a file has the name though it does not import it."""
    language, result = stable.after.language, lookup.result
    if result.defined_in(stable.path, name) or language.is_standard_name(name):
        return True
    if first_plain_use(stable.before, name) and not _is_declared(stable, name):
        return True
    if WILDCARD in imported_names(stable.after) and _may_come_by_wildcard(lookup, stable, name):
        return True
    beside = result.neighbours.beside(stable.path) if language.shares_names_in_folder else []
    return any(not each.owner for each in result.among(beside, name))


def _may_come_by_wildcard(lookup: Lookup, stable: StableVersions, name: str) -> bool:
    """A library's name does not, if upstream's file has the same wildcards and still imports it."""

    def wildcards(source: Source) -> set[Words]:
        return {
            each.words for each in source.statements if each.kind == "import" and "*" in each.words
        }

    paths = lookup.paths_with(name)
    are_alike = all(wildcards(stable.after) <= wildcards(each.new) for each in stable.upstreams)
    is_named = any(name in imported_names(each.new) for each in stable.upstreams)
    if paths and are_alike and is_named:
        return bool(lookup.result.among(paths, name))
    return bool(paths)


def _is_declared(stable: StableVersions, name: str) -> bool:
    return any(each.name == name for item in stable.before.statements for each in item.declares)


def _unknown_module(
    lookup: Lookup, stable: StableVersions, item: SectionStatement
) -> Iterator[NameProblem]:
    """One that upstream's tree holds or had in use, and that the stable tree knows nothing of."""
    module, is_package = module_of(item.words), item.language.imports_packages
    files_of = lookup.result.neighbours.files_of
    if not module or files_of(module, stable.path, is_package=is_package):
        return
    is_lacking = module.startswith(("./", "../")) and not lookup.is_mentioned(
        posixpath.basename(module)
    )
    is_quoted = any(word[0] in "\"'" for word in item.words)
    # The standard library needs no mention. Its packages have no address.
    is_standard = module.startswith("node:") or (is_package and "." not in module.split("/")[0])
    if not is_lacking and is_quoted and not is_standard and lookup.upstream_tree:
        trees = (lookup.before_tree, lookup.upstream_tree)
        has = (grep(lookup.store, each, [module], limit=_ENOUGH_TO_TELL)[0] for each in trees)
        is_lacking = not next(has) and bool(next(has))
    if not is_quoted and lookup.upstream_tree:
        # It is the project's own, as upstream has its file. A class may have changed its package.
        there = lookup.upstream_path(stable.path)
        is_own = bool(lookup.upstream.neighbours.files_of(module, there, is_package=is_package))
        is_lacking = is_lacking or (is_own and not _is_imported_anywhere(lookup, module))
    if is_lacking:
        yield NameProblem(module, item.line, "is a module that the stable tree lacks")


def _is_imported_anywhere(lookup: Lookup, module: str) -> bool:
    """Then the build supplies it, from a folder that we do not know to look in."""
    spellings = [module.replace("/", separator) for separator in (".", "::", "\\")]
    return bool(grep(lookup.store, lookup.before_tree, spellings, limit=_ENOUGH_TO_TELL)[0])


def unused_imports(lookup: Lookup, stable: StableVersions) -> Iterator[NameProblem]:
    """Where an import that nothing uses stops the build."""
    if not stable.after.language.imports_packages:
        return
    for statement in (each for each in stable.after.statements if each.kind == "import"):
        for name in (each.name for each in statement.declares):
            was_used = any(first_plain_use(each.new, name) for each in stable.upstreams)
            was_unused = name in imported_names(stable.before) and not first_plain_use(
                stable.before, name
            )
            if (
                not was_unused
                and not first_plain_use(stable.after, name)
                and (was_used or first_plain_use(stable.before, name))
            ):
                yield NameProblem(name, statement.line, "is imported, and no longer used here")


def lacking_definitions(lookup: Lookup, stable: StableVersions) -> Iterator[NameProblem]:
    """What upstream's tree defines and the stable tree does not, or not where it can be used."""
    seen = set()
    for key, index, item, use in new_uses(stable):
        if use in seen or stable.after.language.is_standard_name(use.name):
            continue
        seen.add(use)
        if use.owner or stable.bodies[key].declaration(index, use.name) is None:
            for upstream in stable.upstreams:
                if reason := _why_undefined(lookup, stable, upstream, use):
                    yield NameProblem(use.name, item.line, reason)


def _why_undefined(
    lookup: Lookup, stable: StableVersions, upstream: UpstreamVersions, use: Use
) -> str:
    name, there = use.name, upstream.change.upstream_path
    if use.owner[:1].isupper() and _is_anothers(lookup, stable, there, use):
        return f"is no member of {use.owner} in the stable tree"
    if use.owner and (owner := _class_without(lookup, stable, upstream, use)):
        return f"is a method of upstream's {owner}, and not of the stable tree's"
    is_module = use.is_qualifier and name in imported_names(stable.after)
    if is_module or stable.before.mentions(name) or lookup.result.defined_in(stable.path, name):
        return ""
    own = [each for each in lookup.upstream.defined_in(there, name) if each.kind != "key"]
    imported = imported_names(stable.after)
    if (
        any(not each.owner for each in own)
        and not use.owner
        and imported
        and name not in imported
        and (
            not _is_in_reach(lookup, stable, name)
            and not stable.after.language.shares_names_in_folder
        )
    ):
        return "is defined in upstream's file, and neither defined nor imported in this one"
    if lookup.result.near(stable.path, name):
        return ""
    theirs = own or lookup.upstream.near(there, name)
    if not theirs and kind_of(stable.path) != "code":
        return ""  # a search of both trees is slow, and what a test lacks only informs
    paths = lookup.paths_with(name)
    if len(paths) > DEFINING_FILES:
        return ""
    # What a test defines, such as a mock, is no use to the product.
    usable = (each for each in paths if kind_of(each) in ("code", kind_of(stable.path)))
    homes = {lookup.upstream_path(each.path) for each in lookup.result.among(usable, name)}
    # With no types, a member that the tree defines may be another object's.
    if homes and (not use.owner or stable.after.language.has_static_types):
        return ""
    theirs = theirs or lookup.defined_upstream(name)
    if not homes <= {each.path for each in theirs}:
        return ""  # it may have moved
    # This file mentions the name by now, but only because the fix uses it.
    lost = own if own and not use.owner else [e for e in theirs if _is_lost(lookup, e, name)]
    if not lost:
        return ""
    here = "not in that file here" if homes else "nowhere in the stable tree"
    return f"is defined in upstream's {lost[0].path}, and {here}"


def _class_without(
    lookup: Lookup, stable: StableVersions, upstream: UpstreamVersions, use: Use
) -> str:
    """A class that has the method only upstream, where the stable file never called one so named.

    Unless the call names it, the class is not known, and others may have such a method too.
    """
    calls = (f"{access}{use.name}(".encode("latin-1") for access in (".", f"{use.owner}::"))
    if any(call in stable.before.data for call in calls):
        return ""
    if any(each.owner == use.owner for each in lookup.result.defined_in(stable.path, use.name)):
        return ""
    theirs = lookup.upstream.near(upstream.change.upstream_path, use.name)
    for method in (each for each in theirs if each.owner and each.kind in CALLABLE):
        home = lookup.stable_path(method.path)
        members = lookup.result.defined_in(home, use.name)
        is_member = any(each.owner == method.owner for each in members)
        if not is_member and lookup.result.defined_in(home, method.owner):
            return method.owner
    return ""


def _is_lost(lookup: Lookup, definition: Definition, name: str) -> bool:
    """A key of some table may be spelled like a library's method, so more must speak for one."""
    here = lookup.stable_path(definition.path)
    if name.encode("latin-1") in lookup.result.content(here):
        return not lookup.result.source(here).mentions(name) and definition.kind != "key"
    return definition.kind != "key" or bool(lookup.result.content(here))


def _is_anothers(lookup: Lookup, stable: StableVersions, there: str, use: Use) -> bool:
    """Whether the stable type lacks the constant that upstream's has, as `Kind::Big`."""

    def is_meant(each: Definition) -> bool:
        return each.owner == use.owner and each.kind in _VALUES

    if f"{use.owner}::{use.name}".encode() in stable.before.data.replace(b".", b"::"):
        return False
    if not any(map(is_meant, lookup.upstream.near(there, use.name))):
        return False
    homes = [each.path for each in lookup.result.near(stable.path, use.owner)]
    members = lookup.result.among(homes, use.name)
    return bool(homes) and not any(each.owner == use.owner for each in members)
