"""A name that the edit uses must come from the same library, in the same builds.

    rand.Read(key)            the fix
    import "crypto/rand"      upstream
    import "math/rand"        here

The project's own modules move about, so what they define is compared in place of their paths.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from backporter_executor.base.findings import Finding
from backporter_executor.semantics.definitions import Tree, setting_at
from backporter_executor.semantics.lookup import Lookup
from backporter_executor.semantics.neighbours import imports_of, module_of
from backporter_executor.semantics.quoting import quotation
from backporter_executor.semantics.sections import SectionStatement, finding_at
from backporter_executor.semantics.uses import imported_names, new_uses
from backporter_executor.semantics.versions import StableVersions
from backporter_executor.syntax.import_lists import single_imports
from backporter_executor.syntax.model import Statement, Words
from backporter_executor.syntax.source import Source

# The same library in another version, or under the name that it has since been given.
_VERSION = re.compile(r"^node:|[./]v\d+|^(core|alloc|std|jakarta|javax)(?=/)|^six/moves/")


def import_doubts(lookup: Lookup, stable: StableVersions) -> Iterator[Finding]:
    ours = _imports(stable.after)
    for upstream in stable.upstreams if ours else ():
        theirs = _imports(upstream.new)
        for _, _, item, use in new_uses(stable):
            if use.owner or use.name not in ours or use.name not in theirs:
                continue
            there, here = theirs.pop(use.name), ours[use.name]
            allowed = setting_at(upstream.new, there.line) | setting_at(stable.after, item.line)
            modules = [_origin(each.words, use.name) for each in (there, here)]
            if narrower := sorted(setting_at(stable.after, here.line) - allowed):
                why = f"is imported only under `{narrower[0]}` here"
            elif modules[0] != modules[1] and not (
                all(each.startswith("/") for each in modules)  # the standard library's, by two ways
                or _is_own(lookup.upstream, there.words, upstream.change.upstream_path, item)
                or _is_own(lookup.result, here.words, stable.path, item)
            ):
                why = f"is {modules[1]} here, and {modules[0]} upstream"
            else:
                continue
            text = f"the edit at {item.quoted} relies on `{use.name}`, which {why}"
            yield finding_at(stable.after, item.line, "DECLARED_OTHERWISE", text)


def narrowed_import_doubts(stable: StableVersions) -> Iterator[Finding]:
    """The fix keeps an import to some builds, and code of this tree's own uses it in all."""
    before, after = _imports(stable.before), _imports(stable.after)
    for name in sorted(before.keys() & after.keys()):
        was, now = (
            setting_at(stable.before, before[name].line),
            setting_at(stable.after, after[name].line),
        )
        line = _use_outside(stable.after, name, now) if now - was else 0
        if line and not any(_use_outside(each.new, name, now) for each in stable.upstreams):
            text = f"`{name}` is used here in any build, and imported only under `{min(now - was)}`"
            yield finding_at(stable.after, line, "MISSING_NAME", text)


def export_doubts(lookup: Lookup, stable: StableVersions) -> Iterator[Finding]:
    """Another file defines a name that is new to this one, and offers it only upstream."""
    language = stable.after.language
    if not language.has_named_imports:
        return
    uses = {use.name: item for _, _, item, use in new_uses(stable)}
    for name, item in uses.items():
        if language.is_standard_name(name) or stable.before.mentions(name):
            continue
        for path in lookup.divergence.having(name):
            if path in lookup.result.around(stable.path):
                theirs = _offers(lookup.upstream, lookup.upstream_path(path), name)
                ours = _offers(lookup.result, path, name)
                if theirs and ours and max(theirs) > max(ours):
                    text = f"`{name}` is in {path}, which does not offer it to other files here"
                    yield finding_at(stable.after, item.line, "MISSING_NAME", text)


def namespace_doubts(lookup: Lookup, stable: StableVersions) -> Iterator[Finding]:
    """In a namespace of PHP, even a standard class needs an import or a leading backslash."""
    if not any(x.words[0] == "namespace" and x.words[-1] == ";" for x in stable.after.statements):
        return
    theirs = {name for each in stable.upstreams for name in imported_names(each.new)}
    lacking = theirs - imported_names(stable.after)
    for _, _, item, use in new_uses(stable):
        is_bare = use.name in lacking and ("\\", use.name) not in pairwise(item.words)
        if is_bare and use.name[0].isupper() and not lookup.result.near(stable.path, use.name):
            text = f"{use.name} is not imported in this file, so it names a class of its namespace"
            yield finding_at(stable.after, item.line, "MISSING_NAME", text)


def circle_doubts(lookup: Lookup, stable: StableVersions) -> Iterator[Finding]:
    """The fix imports a module that imports this one, and does so only in this tree."""
    language = stable.after.language
    if not (language.imports_packages or language.last_definition_wins) or not lookup.upstream_tree:
        return
    older = {module for module, _ in imports_of(stable.before)}
    for each in (x for x in stable.after.statements if x.kind == "import"):
        if (module := module_of(each.words)) in older:
            continue
        is_package = language.imports_packages
        files = lookup.result.neighbours.files_of(module, stable.path, is_package=is_package)
        if path := next((x for x in files if _loads_only_here(lookup, x, stable.path)), ""):
            text = f"the new {quotation(each.words)} closes a circle"
            text += f": {path} imports this file, and upstream's does not"
            yield finding_at(stable.after, each.line, "DECLARED_OTHERWISE", text)


def _loads_only_here(lookup: Lookup, user: str, path: str) -> bool:
    there = lookup.upstream_path(user)
    return (
        lookup.result.content(user) != lookup.upstream.content(there)
        and _loads(lookup.result, user, path)
        and not _loads(lookup.upstream, there, lookup.upstream_path(path))
    )


def _loads(tree: Tree, user: str, path: str) -> bool:
    """Whether `user` imports the file as it is loaded, and not later in a function."""
    source, files_of = tree.source(user), tree.neighbours.files_of
    is_package = source.language.imports_packages
    imports = (x for x in source.statements if x.kind == "import" and (is_package or not x.depth))
    return any(path in files_of(module_of(x.words), user, is_package=is_package) for x in imports)


def _offers(tree: Tree, path: str, name: str) -> list[int]:
    """For each definition: 1 if the file exports it, -1 if it is private, and else 0."""
    definitions = tree.defined_in(path, name) if tree.glimpse(path, name) else []
    statements = tree.source(path).statements if definitions else []
    heads = (
        (*each.words, *(statements[each.parent].words[:3] if each.kind == "plain" else ()))
        for each in statements
        if name in each.words and (each.depth == 0 or len(each.words) <= 3)
    )
    is_listed = any(not {"export", "exports"}.isdisjoint(each) for each in heads)
    return [(is_listed or "pub" in x.words) - ("private" in x.words) for x in definitions]


def _use_outside(source: Source, name: str, setting: frozenset[str]) -> int:
    lines = (x.line for x in source.statements if name in x.words and x.kind != "import")
    return next((line for line in lines if not setting <= setting_at(source, line)), 0)


def _imports(source: Source) -> dict[str, Statement]:
    """The statement that brings each name, where there is just one."""
    found: dict[str, list[Statement]] = {}
    for each in source.statements:
        if each.kind == "import" or ("require" in each.words and not each.depth):
            for declaration in each.declares:
                found.setdefault(declaration.name, []).append(each)
    return {name: places[0] for name, places in found.items() if len(places) == 1}


def _origin(words: Words, name: str) -> str:
    """The module and the item in it, alike for an import of one name and for a list of them."""
    one = next((each for each in single_imports(words) if name in each), words)
    if any(word[0] in "\"'" for word in one):
        return _VERSION.sub("", module_of(one))
    path = one[1 : one.index("as")] if "as" in one else one[1:]
    steps = (word for word in path if word.isidentifier() and word not in ("import", "use", "self"))
    return _VERSION.sub("", "/".join(steps))


def _is_own(tree: Tree, words: Words, path: str, item: SectionStatement) -> bool:
    module = module_of(words)
    is_relative = module.startswith(".") or not {"crate", "super"}.isdisjoint(words)
    is_relative |= words[0] == "from" and words[1].startswith(".")
    is_package = item.language.imports_packages
    return is_relative or bool(tree.neighbours.files_of(module, path, is_package=is_package))
