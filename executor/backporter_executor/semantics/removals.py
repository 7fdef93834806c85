"""What the fix removes or redefines must have no user that only the stable tree has.

pub warnings: u16,     the fix removes the field, and upstream's last use of it
warnings: 0,           a constructor that only the stable file has still sets it
"""

import re
from collections import Counter
from collections.abc import Iterator

from backporter_executor.semantics.definitions import CALLABLE, Definition, definitions_in
from backporter_executor.semantics.functions import Body
from backporter_executor.semantics.lookup import Lookup, NameProblem
from backporter_executor.semantics.phrases import SELVES, calls_in
from backporter_executor.semantics.signatures import Signature, signature_of
from backporter_executor.semantics.thresholds import DEFINING_FILES
from backporter_executor.semantics.uses import first_plain_use, imported_names, uses_in
from backporter_executor.semantics.versions import StableVersions
from backporter_executor.syntax.model import Words
from backporter_executor.syntax.source import Source

_STILL_USED = "is still used, and the fix removes it"


def removed_but_used(lookup: Lookup, stable: StableVersions) -> Iterator[NameProblem]:
    """In the file itself."""
    for name in sorted(imported_names(stable.before) - imported_names(stable.after)):
        is_free = not any(first_plain_use(each.new, name) for each in stable.upstreams)
        line = first_plain_use(stable.after, name)
        if line and is_free and not _declares(stable.after, name):
            yield NameProblem(name, line, _STILL_USED)
    yield from _orphaned_locals(stable)
    for name, was in _removed(lookup, stable):
        theirs = [each.new for each in stable.upstreams]
        has_namesake = any(d.kind != "key" for d in lookup.result.defined_in(stable.path, name))
        if not has_namesake and not any(each.mentions(name) for each in theirs):
            line = _first_use(stable.after, name)
        else:  # other things have the name too
            is_kept = any(_use_by_owner(each, name, was.owner) for each in theirs)
            line = 0 if is_kept else _use_by_owner(stable.after, name, was.owner)
        if line:
            yield NameProblem(name, line, _STILL_USED)


def users_elsewhere(lookup: Lookup, stable: StableVersions) -> Iterator[tuple[Source, NameProblem]]:
    """Other files that use what the fix removes, where upstream's tree has no user left."""
    for name, was in _removed(lookup, stable):
        if ("static" in was.words and not was.owner) or "private" in was.words:
            continue
        paths = lookup.users_of(name, stable)
        users = [
            each
            for each in map(lookup.result.source, paths[:DEFINING_FILES])
            if each.mentions(name)
        ]
        if users and not lookup.result.among(paths, name) and not lookup.is_used_upstream(name):
            lines = ((each, _first_use(each, name)) for each in users)
            yield from ((each, NameProblem(name, n, _STILL_USED)) for each, n in lines if n)


def stale_calls(lookup: Lookup, stable: StableVersions) -> Iterator[tuple[Source, NameProblem]]:
    """Calls that suited a function's head before the fix changed it."""
    for name in names_of_dropped_statements(stable):
        before = _signatures(
            list(definitions_in(stable.before.excerpt_mentioning(name), name, "")), name
        )
        after = _signatures(lookup.result.defined_in(stable.path, name), name)
        if not before or not after or before == after:
            continue
        others = lookup.users_of(name, stable)
        # With a namesake in another file, there is no telling which of the two a call means,
        # unless the fix itself rewrites that very statement somewhere.
        rewritten = _rewritten_with(lookup, name) if lookup.result.among(others, name) else None
        if rewritten is not None:
            others = [p for p in others if _has_any(lookup.result.content(p), rewritten)]
        for path in (stable.path, *others):
            source = lookup.result.source(path).excerpt_mentioning(name)
            theirs = b"".join(lookup.upstream.content(lookup.upstream_path(path)).split())
            users = (s for s in source.statements if name in s.words and s.kind != "function")
            if rewritten is not None and path != stable.path:
                users = (s for s in users if s.words in rewritten)
            for each in users:
                for call in (c for c in calls_in(source.language, each.words) if c.name == name):
                    text = "".join(each.words[call.span.start : call.span.stop]).encode("latin-1")
                    did_fit = any(signature.takes(call) for signature in before)
                    if did_fit and not any(s.takes(call) for s in after) and text not in theirs:
                        reason = "is still called as before, and the fix changes what it takes"
                        yield source, NameProblem(name, each.line, reason)


def _rewritten_with(lookup: Lookup, name: str) -> set[Words]:
    return {
        words for each in lookup.stables for words in _dropped_statements(each) if name in words
    }


def _has_any(content: bytes, statements: set[Words]) -> bool:
    squeezed = b"".join(content.split())
    return any("".join("".join(each).split()).encode("latin-1") in squeezed for each in statements)


def _signatures(definitions: list[Definition], name: str) -> set[Signature]:
    heads = (signature_of(d.language, d.words, name) for d in definitions if d.kind in CALLABLE)
    return {each for each in heads if each}


def _removed(lookup: Lookup, stable: StableVersions) -> Iterator[tuple[str, Definition]]:
    """The definitions that the file had, and that no file in its reach has now."""
    for name in names_of_dropped_statements(stable):
        before = definitions_in(stable.before.excerpt_mentioning(name), name, stable.path)
        for was in (each for each in before if each.kind != "key"):
            now = (each for each in lookup.result.near(stable.path, name) if each.kind != "key")
            is_kept = any(each.owner == was.owner or not was.owner for each in now)
            if not is_kept and name not in imported_names(stable.after):
                yield name, was


def _dropped_statements(stable: StableVersions) -> Counter[Words]:
    kept = Counter(each.words for each in stable.after.statements)
    return Counter(each.words for each in stable.before.statements) - kept


def names_of_dropped_statements(stable: StableVersions) -> list[str]:
    language, gone = stable.before.language, _dropped_statements(stable)
    dropped = [each for each in stable.before.statements if each.words in gone]
    names = [name for each in dropped for name in language.declared(each)]
    members = [each.words[0] for each in dropped if each.words[1:2] in ((), (",",), ("=",))]
    return list(dict.fromkeys(filter(language.is_name, [*names, *members])))


def _orphaned_locals(stable: StableVersions) -> Iterator[NameProblem]:
    for key, items in stable.old_sections.items():
        kept = {each.words for each in stable.new_sections[key]}
        gone = {d.name for each in items if key and each.words not in kept for d in each.declares}
        before, after = Body(items), stable.bodies[key]
        earlier = {each.words: index for index, each in enumerate(items)}
        for index, item in enumerate(after.items if gone else ()):
            used = {use.name for use in uses_in(item.language, item.words) if not use.owner}
            for name in sorted(used & gone) if item.words in earlier else ():
                was_local = before.declaration(earlier[item.words], name) is not None
                is_theirs = any(
                    s.words == item.words for u in stable.upstreams for s in u.new.statements
                )
                if was_local and not is_theirs and after.declaration(index, name) is None:
                    yield NameProblem(name, item.line, _STILL_USED)


def _first_use(source: Source, name: str) -> int:
    """Its line, or 0. A local of the same name is another thing."""
    statements = [each for each in source.excerpt_mentioning(name).statements if name in each.words]
    is_shadowed = any(name in source.language.declared(each) for each in statements)
    for each in statements:
        uses = [use for use in uses_in(source.language, each.words) if use.name == name]
        if any(use.owner or not is_shadowed for use in uses):
            return each.line
    return 0


def _use_by_owner(source: Source, name: str, owner: str) -> int:
    """The line of `self.name` in a method of `owner`, or of `name: 0` in a literal of it, or 0."""
    for each in (each for each in source.statements if owner and name in each.words):
        function = source.function_at(each.line)
        if function and each.parent >= 0:
            is_method = owner in re.findall(r"\w+", function.name)
            head = source.statements[each.parent].words[-2:]
            is_key = each.words[0] == name and head in ((owner, "{"), ("Self", "{"))
            uses = (use for use in uses_in(source.language, each.words) if use.name == name)
            if (is_key and owner in head) or (
                is_method and (is_key or any(use.owner in SELVES for use in uses))
            ):
                return each.line
    return 0


def _declares(source: Source, name: str) -> bool:
    return any(each.name == name for statement in source.statements for each in statement.declares)
