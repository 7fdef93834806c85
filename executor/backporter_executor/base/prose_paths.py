"""Which paths are those of docs and changelogs. In doubt a file is neither."""

import re
from posixpath import basename
from typing import Literal

_PROSE = r"(\.(md|markdown|rst|txt|adoc))?(\.in)?"
_CHANGELOG_NAME = re.compile(
    rf"(news|changes|change[-_]?log|history|release[-_]?notes)([-._]v?\d[\d.x]*|\.old)?{_PROSE}"
)
_CHANGELOG_FOLDER = re.compile(
    r"(^|/)(changelog(\.d|s)?|news(fragments|\.d)|release[-_]?notes)/|^\.?(changes(et)?|news)/"
)
# One entry in a file of its own, named for a ticket and a kind of change: CHANGES/1234.bugfix.
_CHANGELOG_ENTRY = re.compile(
    r"[^.]+\.(bugfix|feature|security|removal|deprecation|breaking|doc|misc|trivial|contrib"
    r"|packaging|added|changed|fixed|removed)(\.\d+)?"
)
_DOCS_NAME = re.compile(rf"(readme|authors|thanks|todo|credits|contributors|known_bugs){_PROSE}")
_DOCS_TITLE = re.compile(
    r"BUGS|COPYING|FAQ|HACKING|INSTALL|LICEN[CS]E|NOTES|PROTOCOL(\.[a-z]{3,})?"
)
_HOUSEKEEPING = re.compile(r"\.(editorconfig|gitignore|mailmap|clang-format|clang-tidy)")
_DOCS_SUFFIX = re.compile(
    r".+\.(md|markdown|rst|adoc|texi|texinfo|pod|man|mdoc|docbook)(\.in)?|.*(manual|guide)\.txt"
    r"|.*[a-z]\.[1-9]\.(xml|sgml|scd|ronn)(\.in)?"
)
_MANUAL_PAGE = re.compile(r"(?!.*\.so\.).*[a-z_][a-z_\d]*\.[1-9](\.in)?")
_DOCS_FOLDER = re.compile(r"(^|/)(docs?|documentation|man|manuals?|manpages|docbook)/")
# Prose in a folder of docs, but maybe a template or a table anywhere else.
_TEXT_SUFFIX = re.compile(r".+\.(txt|html?|xml|sgml|css|png|jpg|gif|svg|pdf|yo)(\.in)?")
# GCC's machine descriptions, and the pages that a web application serves.
_ONLY_LOOKS_LIKE_DOCS = re.compile(r"(^|/)gcc/.*(?<!readme)\.md$|(^|/)(views|templates)/.*\.html?$")
_BUILD_TEXT = re.compile(r"cmakelists\.txt|meson_options\.txt|(requirements|constraints).*\.txt")
_BARE_BUILD_NAME = re.compile(r"(gnu)?makefile|configure|kconfig|build|sconscript|dockerfile")


def is_prose_by_title(path: str) -> bool:
    """Whether its name says what it is, as README does, so that no use makes it anything else."""
    name = basename(path)
    return bool(_DOCS_NAME.fullmatch(name.lower())) or prose_kind(path) == "changelog"


def prose_kind(path: str) -> Literal["docs", "changelog"] | None:
    lower, title = path.lower(), basename(path)
    name = title.lower()
    if _ONLY_LOOKS_LIKE_DOCS.search(lower) and not _DOCS_FOLDER.match(lower):
        return None
    # A program may be called `history` or `news`; a changelog has a capital letter or a suffix.
    may_be_prose = "." in name or not title.islower() or name == "changelog"
    if may_be_prose and _CHANGELOG_NAME.fullmatch(name):
        return "changelog"
    is_text = bool(_TEXT_SUFFIX.fullmatch(name)) and not _BUILD_TEXT.fullmatch(name)
    is_docs = bool(_DOCS_SUFFIX.fullmatch(name) or _MANUAL_PAGE.fullmatch(name))
    is_entry = bool(_CHANGELOG_ENTRY.fullmatch(name))
    if _CHANGELOG_FOLDER.search(lower) and (is_text or is_docs or is_entry):
        return "changelog"
    if is_docs or _HOUSEKEEPING.fullmatch(name) or (may_be_prose and _DOCS_NAME.fullmatch(name)):
        return "docs"
    if _DOCS_TITLE.fullmatch(title):
        return "docs"
    is_bare_text = "." not in name and not _BARE_BUILD_NAME.fullmatch(name)
    return "docs" if _DOCS_FOLDER.search(lower) and (is_text or is_bare_text) else None
