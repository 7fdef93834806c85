"""Which files belong to the product, though their paths are those of tests or docs.

    src/scan_test.c                    a test: it lies beside scan.c
    ui/hit-test.c                      code: nothing but its name says that it is a test
    app/commands/test_connection.py    code, once app/main.py imports it
    docs/login.html                    code, once server.go has the string "docs/login.html"

In doubt a file is code.
"""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from backporter_executor.base.prose_paths import is_prose_by_title
from backporter_executor.base.textfile import decode_text
from backporter_executor.fixes.model import Change
from backporter_executor.git.objects import Entry
from backporter_executor.git.search import Hit, grep
from backporter_executor.git.store import Store
from backporter_executor.semantics.versions import UnreadableError, code_changes, read_source
from backporter_executor.syntax.lines import LINES
from backporter_executor.syntax.path_kinds import is_build_file, is_test_by_name_alone, kind_of
from backporter_executor.syntax.registry import language_of

_TEST_AFFIX = re.compile(r"^test[-_]?|[-_.]?(unit)?(test|spec)s?(?=\.\w+$)", re.IGNORECASE)
_TEST_FRAMEWORK = re.compile(
    r"\b(unittest|pytest|g_test_\w+|START_TEST|TEST(_[FP]|_CASE)?|BOOST_\w*TEST\w*|cmocka|RSpec)\b"
    r"|^\s*(assert |(async )?def test|(describe|it|test)[.( ])|\"testing\"|#\[(\w+::)?test"
    r"|\bexpect(Type)?[(<]",
    re.MULTILINE,
)
# What a list of sources is for: `libui_SOURCES =`, `app:` or `add_library(ui`.
_BUILD_TARGET = re.compile(r"\s*(\w+\(\s*['\"]?[\w${}-]+|[^=:#]+(?=[=:]))")
_NOT_SHIPPED = re.compile(r"test|spec\b|check|bench|fuzz|noinst|extra_dist|clean", re.IGNORECASE)
# Source that only builds, tests or documents the product.
_TOOLING = re.compile(
    r"(^|[/_.-])(test(s|ing|utils?)?|specs?|bench\w*|examples?|scripts?|docs?|setup|config)[/_.-]"
)
# Much of a large tree, and never the product's source: Git need not unpack it.
_UNSEARCHED = (":!*.po", *(f":!{at}{name}/*" for at in ("", "*/") for name in ("test", "tests")))
_IMPORT = re.compile(r"\s*(#\s*include|import|from|use)\b|[^#/*]*\b(require|import|include)\w*\b")
_EMBEDDED = re.compile(r"""["'`]([\w./-]+)["'`]|^//go:embed +(\S+)""")
_COMMENT = re.compile(r"\s*(//(?!go:)|/?\*|#(?!\s*include))")


def judged_changes(store: Store, changes: Sequence[Change], tree: str) -> list[Change]:
    """`code_changes`, and those to product files of `tree` that are named like tests or docs."""
    code = code_changes(changes)
    others = {each.new_path: each for each in changes if each not in code}
    product = {path for path in others if _is_misnamed(store, tree, path)}
    # Searching the tree is slow, and matters most where upstream's edit would be dropped.
    unmade = [path for path, each in others.items() if not _has_edit(store, each, tree)]
    product |= _used_by_product(store, tree, set(unmade) - product)
    return [each for each in changes if each in code or each.new_path in product]


def outside_product(store: Store, tree: str, paths: Collection[str]) -> set[str]:
    """Those that are tests or docs by their paths, and by what the tree does with them."""
    named = {
        x for x in paths if kind_of(x) in ("test", "docs") and not _is_misnamed(store, tree, x)
    }
    return named - _used_by_product(store, tree, named)


def _is_misnamed(store: Store, tree: str, path: str) -> bool:
    """Outside the folders of tests, a name has to be borne out by the file or by its neighbours."""
    if not is_test_by_name_alone(path) or not (entry := store.file_entry(tree, path)):
        return False
    if _TEST_FRAMEWORK.search(_text(store, entry)):
        return False
    if targets := list(_build_targets(store, tree, path)):
        return not all(map(_NOT_SHIPPED.search, targets))
    folder, name = posixpath.split(path)
    subject = _stem(_TEST_AFFIX.sub("", name))
    return subject not in map(_stem, _entries(store, tree, folder).keys() - {name})


def _build_targets(store: Store, tree: str, path: str) -> Iterator[str]:
    """What the build files in the folders above `path` make of it."""
    listed = re.compile(rf"(?<![\w-]){re.escape(_stem(path))}\.\w+")
    folder = path
    while folder:
        folder = posixpath.dirname(folder)
        for name, entry in _entries(store, tree, folder).items():
            target = ""
            for line in _text(store, entry).splitlines() if is_build_file(name) else ():
                target = found[1] if (found := _BUILD_TARGET.match(line)) else target
                if listed.search(line):
                    yield target


def _used_by_product(store: Store, tree: str, paths: Collection[str]) -> set[str]:
    """Those of `paths` that the product's own source imports, embeds or opens."""
    paths = [path for path in paths if not is_prose_by_title(path)]
    stems = sorted(filter(None, map(_stem, paths)))
    hits, _ = grep(store, tree, stems, globs=_UNSEARCHED, whole_words=True)
    users = [hit for hit in hits if _is_product_source(hit.path) and not _COMMENT.match(hit.text)]
    return {path for path in paths if any(_refers_to(hit, path) for hit in users)}


def _is_product_source(path: str) -> bool:
    return kind_of(path) == "code" and language_of(path) is not LINES and not _TOOLING.search(path)


def _refers_to(hit: Hit, path: str) -> bool:
    """A test must be imported. Any string that spells a document's path will do."""
    names = {quoted or embedded for quoted, embedded in _EMBEDDED.findall(hit.text)}
    spellings = {path}
    if _IMPORT.match(hit.text) and language_of(path) is not LINES:
        spellings.add(posixpath.splitext(path)[0])
        words = re.findall(r"[\w.]+", hit.text)
        modules = {word.strip(".").replace(".", "/") for word in words}
        names |= modules | {f"{package}/{_stem(path)}" for package in modules}
    elif kind_of(path) == "test":
        return False
    beside = {posixpath.normpath(posixpath.join(posixpath.dirname(hit.path), n)) for n in names}
    # A bare name may be any file's, unless that is next to it. But pages are served by such names.
    is_page = kind_of(path) != "test"
    tails = tuple(f"/{name}" for name in names if "/" in name or (is_page and "." in name))
    return bool(beside & spellings) or any(f"/{each}".endswith(tails) for each in spellings)


def _has_edit(store: Store, change: Change, tree: str) -> bool:
    entries = change.old, change.new, store.file_entry(tree, change.new_path)
    old, new, ours = ({line.strip() for line in _text(store, e).splitlines()} for e in entries)
    return new - old <= ours and not ours & (old - new)


def _entries(store: Store, tree: str, folder: str) -> dict[str, Entry]:
    entry = store.entry(tree, folder)
    return dict(store.entries(entry.oid)) if entry and entry.is_tree else {}


def _text(store: Store, entry: Entry | None) -> str:
    try:
        return decode_text(read_source(store, "", entry).data)
    except UnreadableError:
        return ""


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
