"""What a file is for, told from its path.

    lib/parse.c    code        tests/parse.c    test
    NEWS           changelog   doc/parse.md     docs

In doubt a file is code: an edit that is left out of code is a finding, and one that is left out of
the docs is only a remark. A path can mislead: `semantics.purposes` asks the tree as well.
"""

import re
from functools import lru_cache
from posixpath import basename
from typing import Literal

from backporter_executor.base.prose_paths import prose_kind
from backporter_executor.syntax.registry import language_of

PathKind = Literal["code", "test", "docs", "changelog"]
DataKind = Literal["lock", "translation"]

# Not "testing" or "test" below the top levels: numpy.testing and django.test are products.
_TEST_FOLDER = re.compile(
    r"(^|/)(tests|test[-_]?suite|testdata|unit[-_]?tests?|regress|__tests__|fuzz(ing)?)/"
    r"|^(test|t)/|(^|/)src/test/"
    r"|^\.(github/|circleci/|gitlab-ci|travis\.yml|cirrus\.yml)"  # what runs the tests
)
_NESTED_TEST_FOLDER = re.compile(r"(^|/)test/")
_TEST_LIKE_NAME = re.compile(r"test.+|.+[-_]tests?\.\w+")
# What a test compares its output with.
_EXPECTED_OUTPUT = re.compile(
    r"\.(golden|snap|expected)$|(^|/)(__snapshots__|__fixtures__)/"
    r"|(^|/)(regression-tests[\w.-]*|test|spec)/(.*/)?[^/]*expected[^/]*$"
)
_BUILD_FILE = re.compile(
    r"(^|/)((GNU)?[Mm]akefile[^/]*|CMakeLists\.txt|meson\.build|Kbuild)$|\.mk$"
)
_LOCK_FILE = re.compile(
    r"(^|/)([\w.-]+\.lock|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum)$"
)
# Not a bundle with no language in its name: the product looks its own messages up there.
_TRANSLATION = re.compile(r"\.(pot?|g?mo|xliff?|xlf)$|_[a-z]{2}(_[A-Z]{2})?\.properties$")


@lru_cache(maxsize=4096)
def kind_of(path: str) -> PathKind:
    lower = path.lower()
    return "test" if _is_test(lower, basename(lower)) else prose_kind(path) or "code"


def data_kind(path: str) -> DataKind | None:
    """Files that a tool or a translator keeps in step with the source.

    A conflict in one need not stop a run. But they ship, so `kind_of` calls them code, and an edit
    that is left out of one forces `review`: a new version in a lock file may be the whole fix.
    """
    if _LOCK_FILE.search(path):
        return "lock"
    return "translation" if _TRANSLATION.search(path) else None


def is_build_file(path: str) -> bool:
    """Whether it tells a build tool which files to build."""
    return bool(_BUILD_FILE.search(path))


def is_header(path: str) -> bool:
    """Whether a preprocessor pastes it into other files."""
    return path.endswith((".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".tcc", ".def"))


def is_test_by_name_alone(path: str) -> bool:
    """Whether it is named like a test but lies among the product's files, as ui/hit-test.c does."""
    lower = path.lower()
    is_placed = _TEST_FOLDER.search(lower) or re.search(r"(^|/)(test|spec|it|benches)/", lower)
    return not is_placed and bool(re.search(language_of(lower).test_paths, lower))


def _is_test(path: str, name: str) -> bool:
    if _TEST_FOLDER.search(path) or re.search(language_of(path).test_paths, path):
        return True
    if _EXPECTED_OUTPUT.search(path):
        return True
    return bool(_NESTED_TEST_FOLDER.search(path) and _TEST_LIKE_NAME.fullmatch(name))
