"""Whether each name that new Python code uses is bound, imported or set somewhere.

For example:

    the fix adds    raise LimitError(n)    and the stable module does not import LimitError
"""

import builtins
import symtable
from collections.abc import Iterator
from pathlib import PurePosixPath

from backporter_executor.semantics.lookup import Lookup, NameProblem, added_items
from backporter_executor.semantics.sections import SectionStatement
from backporter_executor.semantics.versions import StableVersions
from backporter_executor.syntax.python.validity import ask_compiler
from backporter_executor.syntax.scopes import block_of
from backporter_executor.syntax.source import Source

_ALWAYS_BOUND = frozenset(dir(builtins)) | {"__file__", "__path__", "__class__", "__builtins__"}


def lacking_in_python(lookup: Lookup, stable: StableVersions) -> Iterator[NameProblem]:
    unbound = _unbound(stable.after) - _unbound(stable.before)
    has_wildcard = any(each.words[-2:] == ("import", "*") for each in stable.after.statements)
    for function, name in sorted(unbound):
        if not (has_wildcard and lookup.is_mentioned(name)):
            yield NameProblem(
                name, _first_use(stable.after, function, name), "is not bound or imported"
            )
    for _, _, item in added_items(stable):
        for name in _unset_attributes(lookup, stable, item):
            yield NameProblem(name, item.line, "is not defined in the stable tree")
        for name in _lacking_slots(stable, item):
            yield NameProblem(name, item.line, "is not among the __slots__ of its class")
        for name, module in _unknown_imports(lookup, stable.path, item):
            yield NameProblem(name, item.line, f"is not in the stable tree's {module}")


def _unbound(source: Source) -> set[tuple[str, str]]:
    """The global names that nothing in the module binds, each with the scope that reads it."""
    text = source.data.decode("utf-8-sig", "replace")
    if (module := ask_compiler(lambda: symtable.symtable(text, "", "exec"))) is None:
        return set()
    read, bound, tables = set(), set(_ALWAYS_BOUND), [module]
    for table in tables:
        tables += table.get_children()
        for symbol in table.get_symbols():
            if table is module or symbol.is_global():
                if symbol.is_assigned() or symbol.is_imported():
                    bound.add(symbol.get_name())
                elif symbol.is_referenced():
                    read.add((table.get_name(), symbol.get_name()))
    return {(scope, name) for scope, name in read if name not in bound}


def _first_use(source: Source, scope: str, name: str) -> int:
    lines = [each.line for each in source.statements if name in each.words] or [0]
    inside = (n for n in lines if (found := source.function_at(n)) and found.name.endswith(scope))
    return next(inside, lines[0])


def _unset_attributes(
    lookup: Lookup, stable: StableVersions, item: SectionStatement
) -> Iterator[str]:
    """A library may supply any attribute, but hardly one of `self` or one that upstream sets."""
    words = item.words
    for owner, dot, name in zip(words, words[1:], words[2:], strict=False):
        if dot != "." or words[0] in ("from", "import") or stable.before.mentions(name):
            continue
        is_own = owner in ("self", "cls") or any(_sets(u.old, name) for u in stable.upstreams)
        if is_own and not name.endswith("__"):
            is_set = any(_sets(each.after, name) for each in lookup.stables)
            if not is_set and not any(True for _ in lookup.sources_with(name, stable.path)):
                yield name


def _lacking_slots(stable: StableVersions, item: SectionStatement) -> Iterator[str]:
    if item.words[:2] != ("self", ".") or item.words[3:4] != ("=",):
        return
    name, statements = item.words[2], stable.after.statements
    for each in statements if not stable.before.mentions(name) else ():
        if each.words[0] == "__slots__" and each.parent >= 0:
            inside = [statements[i] for i in block_of(statements, each.parent)]
            # A base class may well have a dictionary for other attributes.
            is_closed = {*inside[0].words[2:]} <= {"(", "object", ")", ":"}
            is_listed = any(f'"{name}"' in x.words or '"__dict__"' in x.words for x in inside)
            if is_closed and not is_listed and any(x.line == item.line for x in inside):
                yield name


def _sets(source: Source, name: str) -> bool:
    for words in (each.words for each in source.statements if name in each.words):
        index = words.index(name)
        is_target = "=" in words[index:] and "(" not in words[:index] and words[0] != "if"
        if words[index - 1] in ("def", "class") or (
            is_target and words[index + 1] in ("=", ",", ":")
        ):
            return True
    return False


def _unknown_imports(
    lookup: Lookup, path: str, item: SectionStatement
) -> Iterator[tuple[str, str]]:
    """What `from module import ...` asks for in vain, where the module is part of this tree."""
    words = item.words
    if words[0] != "from" or "import" not in words:
        return
    end = words.index("import")
    module = "".join(words[1:end])
    if (folder := _folder_of(path, module) or _at_a_root(lookup, path, module)) is None:
        return
    files = (f"{folder}.py", f"{folder}/__init__.py")
    source = next(filter(None, (lookup.source(lookup.after_tree, file) for file in files)), None)
    if source and any(each.words[-2:] == ("import", "*") for each in source.statements):
        return
    for before, name in zip(words[end:], words[end + 1 :], strict=False):
        if before in ("import", ",") and name != "*" and not (source and source.mentions(name)):
            modules = (f"{folder}/{name}", f"{folder}/{name}.py")
            if not any(lookup.store.entry(lookup.after_tree, each) for each in modules):
                yield name, module


def _at_a_root(lookup: Lookup, path: str, module: str) -> PurePosixPath | None:
    """The same for a module that lies in a folder above the file, or in its `src` or `lib`."""

    def exists(file: str) -> bool:
        return lookup.store.file_entry(lookup.after_tree, file) is not None

    roots = (x / each for x in PurePosixPath(path).parents for each in ("", "src", "lib"))
    # A package's own json.py is not what `from json import` means.
    places = (x.joinpath(*module.split(".")) for x in roots if not exists(str(x / "__init__.py")))
    return next((x for x in places if exists(f"{x}.py") or exists(f"{x}/__init__.py")), None)


def _folder_of(path: str, module: str) -> PurePosixPath | None:
    """The module's path without a suffix, if the import is relative or names a package around."""
    parents = PurePosixPath(path).parents
    parts = module.lstrip(".").split(".")
    if level := len(module) - len(module.lstrip(".")):
        return parents[level - 1].joinpath(*parts) if level <= len(parents) else None
    package = next((each for each in reversed(parents) if each.name == parts[0]), None)
    return package.joinpath(*parts[1:]) if package else None
