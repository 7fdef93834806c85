"""The files in which the stable tree differs from upstream's.

    divergence.having("grow")            # those that have the word
    divergence.using_otherwise("grow")   # those that have it in lines which upstream's file lacks

Only such a file can hold a copy, a caller or a definition that upstream did not know of. They are
read once, the likeliest first, up to a limit that does not grow with the tree.
"""

import codecs
import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property
from itertools import islice

from backporter_api.errors import Code, ExecutorError
from backporter_executor.base.textfile import is_binary
from backporter_executor.git.objects import Entry
from backporter_executor.git.store import PRELOADED, Store
from backporter_executor.semantics import thresholds
from backporter_executor.syntax.language import Language
from backporter_executor.syntax.path_kinds import kind_of
from backporter_executor.syntax.registry import language_of
from backporter_executor.syntax.source import MAX_SOURCE_BYTES

ONLY_HERE, ONLY_UPSTREAM = "A", "D"  # as Git marks the paths of a diff


class Divergence:
    """`changed` are the files of the fix. With no `upstream_tree`, every file differs."""

    def __init__(
        self, store: Store, tree: str, upstream_tree: str | None, changed: Collection[str]
    ) -> None:
        self.store, self.tree, self.upstream_tree = store, tree, upstream_tree
        self._changed = changed
        self.theirs, self.having = cache(self._theirs), cache(self._having)

    def status(self, path: str) -> str:
        return self._listing[path][-1]

    def only_upstream(self) -> Iterator[str]:
        return (path for path, line in self._listing.items() if line[-1] == ONLY_UPSTREAM)

    @cached_property
    def nearest(self) -> dict[str, bytes]:
        """The content of as many of `akin` as the limits allow."""
        return self.read(self.akin)

    @cached_property
    def akin(self) -> list[str]:
        """Namesakes in any language, as a template has another suffix, and then the same language.

        This sees every path of a large tree, so it keeps to the quickest operations on strings.
        """
        stems = tuple({posixpath.basename(path).partition(".")[0] + "." for path in self._changed})
        folders = {posixpath.dirname(path) for path in self._changed}
        families = {_family(path.rpartition(".")[2]) for path in self._changed}
        by_rank = defaultdict(list)
        for path, line in self._listing.items():
            folder, _, name = path.rpartition("/")
            is_namesake = f"{name}.".startswith(stems)
            is_akin = is_namesake or _family(name.rpartition(".")[2]) in families
            if is_akin and line[-1] != ONLY_UPSTREAM:
                by_rank[not is_namesake, line[-1] != ONLY_HERE, folder not in folders].append(path)
        return [path for rank in sorted(by_rank) for path in by_rank[rank]]

    def read(self, paths: Sequence[str]) -> dict[str, bytes]:
        """The first of `paths`, up to the limits. What is no code reads as empty."""
        found, budget = {}, thresholds.DIVERGENT_BYTES
        least = budget // thresholds.DIVERGENT_FILES
        for start in range(0, len(paths), PRELOADED):
            batch = paths[start : start + PRELOADED]
            code = {path: self._entry(path) for path in batch if kind_of(path) == "code"}
            self.store.preload([entry.oid for entry in code.values()])
            for path in batch:
                found[path] = b""
                if path in code:
                    found[path] = text_or_nothing(self.store, code[path])
                    budget -= max(len(found[path]), least)
                if budget <= 0:
                    return found
        return found

    def tree_of(self, paths: Sequence[str]) -> str:
        """A tree for Git to search, with just these files. Each is named by its index."""
        entries = {str(index): self._entry(path) for index, path in enumerate(paths)}
        return self.store.edit(self.store.empty_tree, entries)

    def using_otherwise(self, name: str) -> list[str]:
        """The lines beside a use count too, since they may be what tests its result."""
        differing = (
            path
            for path in self.having(name)
            if places_of(self.nearest[path], name) - places_of(self.theirs(path), name)
        )
        return list(islice(differing, thresholds.DEFINING_FILES))

    def _having(self, name: str) -> list[str]:
        """Other than the fix's own files. A patch shows nothing to compare them with."""
        word, pattern = name.encode("latin-1"), word_pattern(name)
        return [
            path
            for path, data in (self.nearest.items() if self.upstream_tree else ())
            if word in data and path not in self._changed and pattern.search(data)
        ]

    def _theirs(self, path: str) -> bytes:
        """Upstream's file before the fix."""
        if path not in self._listing:
            return self.store.file(self.tree, path) or b""
        mode, _, oid, _, _ = self._listing[path].removeprefix(":").split()
        return text_or_nothing(self.store, Entry(mode, oid))

    def _entry(self, path: str) -> Entry:
        _, mode, _, oid, _ = self._listing[path].split()
        return Entry(mode, oid)

    @cached_property
    def _listing(self) -> dict[str, str]:
        """Each path with its two modes, two ids and status. Git skips the folders that agree."""
        trees = self.upstream_tree or self.store.empty_tree, self.tree
        output = self.store.git.run("diff-tree", "-r", "-z", "--no-renames", *trees).data
        fields = os.fsdecode(output).split("\0")
        return dict(zip(fields[1::2], fields[::2], strict=False))


def text_or_nothing(store: Store, entry: Entry | None) -> bytes:
    """Empty for a file that the clone lacks, or that cannot be read as source."""
    try:
        data = store.read(entry.oid) if entry and entry.is_file else b""
    except ExecutorError as error:
        if error.code not in (Code.NOT_FOUND, Code.TOO_LARGE):
            raise
        return b""
    return b"" if len(data) > MAX_SOURCE_BYTES or is_binary(data) else data


def word_pattern(name: str) -> re.Pattern[bytes]:
    """It begins with the word itself, which makes the search many times faster."""
    word = re.escape(name.encode("latin-1", "replace"))
    return re.compile(rb"%s(?<!\w%s)(?![\w$])" % (word, word))


def line_start(data: bytes, offset: int) -> int:
    """The first line starts after a BOM."""
    first = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
    return data.rfind(b"\n", 0, offset) + 1 or first


def places_of(data: bytes, name: str) -> Counter[bytes]:
    """Each line that has the name, with the lines before and after it, less their spaces."""
    found: Counter[bytes] = Counter()
    for use in word_pattern(name).finditer(data):
        start = data.rfind(b"\n", 0, max(data.rfind(b"\n", 0, use.start()), 0))
        end = data.find(b"\n", data.find(b"\n", use.end()) + 1 or len(data))
        found[b"".join(data[start + 1 : end if end > 0 else None].split())] += 1
    return found


@cache
def _family(suffix: str) -> Language | str:
    """Files of one family take each other's code, as those that share a preprocessor do."""
    language = language_of(f"file.{suffix}")
    if language.has_preprocessor:
        return "preprocessed"
    return suffix if language.blocks == "none" else language
