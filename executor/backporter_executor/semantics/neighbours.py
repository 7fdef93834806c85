"""The files whose names a file can use, found without a search of the tree.

    #include "util/buf.h"         src/util/buf.h, and all that it includes
    from .errors import Bad       pkg/errors.py
    import "example.org/m/log"    each Go file in log/, besides those of the file's own folder

No build file is read. A module is looked for in each folder above the file, and the nearest wins.
"""

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from itertools import islice, product, takewhile

from backporter_executor.git.store import Store
from backporter_executor.semantics.divergence import line_start, text_or_nothing
from backporter_executor.semantics.thresholds import NEIGHBOURS
from backporter_executor.syntax.model import Words
from backporter_executor.syntax.path_kinds import kind_of
from backporter_executor.syntax.source import Source

_INCLUDE = re.compile(rb'\n[ \t]*+#[ \t]*include[ \t]*["<]([^">\n]+)')  # far quicker than ^
_ROOTS = ("", "include", "src", "lib")
_INDEXES = ("__init__", "mod", "index")
_NO_FOLDER = frozenset({"from", "import", "use", "pub", "static", "crate", "self", "super"})


def includes_of(data: bytes) -> list[str]:
    found = _INCLUDE.findall(b"\n" + data[line_start(data, 0) :])
    return [each.decode("latin-1") for each in found]


def module_of(words: Words) -> str:
    """What an import asks for, as a path. Empty for any other statement."""
    quoted = [(before, w) for before, w in zip(("", *words), words, strict=False) if w[0] in "\"'"]
    if quoted:
        before, text = quoted[-1]
        is_required = before == "(" and words[: words.index(text) - 1][-1:] == ("require",)
        is_import = words[0] != "export" or before == "from"
        return text[1:-1] if is_required or is_import else ""
    path = takewhile(lambda word: word not in ("import", "as", "{"), words[1:])
    return "/".join(word for word in path if word.isidentifier() and word not in _NO_FOLDER)


def imports_of(source: Source) -> Iterator[tuple[str, Words]]:
    for each in source.statements:
        if (
            each.kind == "import" or ({"require", "from"} & {*each.words[1:-1]} and not each.depth)
        ) and (module := module_of(each.words)):
            yield module, each.words


class Neighbours:
    def __init__(self, store: Store, tree: str) -> None:
        self._store, self._tree = store, tree
        self.content = cache(self._content)
        self.header = cache(self._header)

    def of(self, source: Source, path: str) -> list[str]:
        """`path` is where `source` lies in this tree."""
        found = (
            self._included(source, path)
            if source.language.has_preprocessor
            else self._imported(source, path)
        )
        return list(islice((each for each in dict.fromkeys(found) if each != path), NEIGHBOURS))

    def beside(self, path: str) -> list[str]:
        """The files of the same kind in its folder."""
        folder, suffix = posixpath.dirname(path), posixpath.splitext(path)[1]
        kinds = ("code", kind_of(path))
        return [each for each in self._files_in(folder, suffix) if kind_of(each) in kinds]

    def files_of(self, module: str, user: str, *, is_package: bool = False) -> list[str]:
        """Where `module` is in this tree. It may end in the name of an item."""
        suffix = posixpath.splitext(user)[1]
        parts = module.split("/")
        if is_package:  # its path begins with an address, of a length that only a build file gives
            tails = ("/".join(parts[start:]) for start in range(2, len(parts)))
            folders = (posixpath.join(*each) for each in product(_above(user), tails))
            return next(filter(None, (self._files_in(each, suffix) for each in folders)), [])
        endings = ("", suffix, *(f"/{each}{suffix}" for each in _INDEXES))
        stems = filter(None, (module, "/".join(parts[:-1])))
        for stem, folder, root in product(stems, _above(user), _ROOTS):
            start = posixpath.normpath(posixpath.join(folder, root, stem))
            if found := [start + each for each in endings if self._is_file(start + each)]:
                return found
        return []

    def _included(self, source: Source, path: str) -> Iterator[str]:
        queue, seen = [(path, source.data)], {path}
        for user, data in queue:
            for name in includes_of(data):
                header = self.header(name, posixpath.dirname(user))
                if header and header not in seen and len(seen) <= NEIGHBOURS:
                    seen.add(header)
                    queue.append((header, self.content(header)))
                    yield header

    def _imported(self, source: Source, path: str) -> Iterator[str]:
        language = source.language
        if language.shares_names_in_folder:
            # A class is in the file of its name, so the others need not be read.
            beside = self.beside(path)
            stems = {each: posixpath.splitext(posixpath.basename(each))[0] for each in beside}
            yield from (p for p in beside if language.imports_packages or source.mentions(stems[p]))
        for module, _ in imports_of(source):
            found = self.files_of(module, path, is_package=language.imports_packages)
            yield from (each for each in found if kind_of(each) in ("code", kind_of(path)))

    def _header(self, name: str, folder: str) -> str | None:
        places = product(_above(posixpath.join(folder, "_")), _ROOTS)
        paths = (posixpath.normpath(posixpath.join(*each, name)) for each in places)
        return next(filter(self._is_file, paths), None)

    def _content(self, path: str) -> bytes:
        return text_or_nothing(self._store, self._store.file_entry(self._tree, path))

    def _is_file(self, path: str) -> bool:
        return self._store.file_entry(self._tree, path) is not None

    def _files_in(self, folder: str, suffix: str) -> list[str]:
        entry = self._store.entry(self._tree, folder) if folder else None
        if folder and not (entry and entry.is_tree):
            return []
        names = self._store.entries(entry.oid if entry else self._tree)
        return [posixpath.join(folder, name) for name in names if name.endswith(suffix)]


def _above(path: str) -> Iterator[str]:
    while path:
        path = posixpath.dirname(path)
        yield path
