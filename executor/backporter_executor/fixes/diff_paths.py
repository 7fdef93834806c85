"""The file names in a diff's headers, and which of them are refused."""

import codecs
import os
import re

from backporter_executor.fixes.diff import bad_patch
from backporter_executor.git.paths import MAX_PATH_LENGTH, is_inside_git, names_in

NO_FILE = "/dev/null"
_QUOTED = rb'"(?:[^"\\]|\\[abfnrtv"\\]|\\[0-3][0-7]{2})*"'
_DATE = re.compile(rb"\t.*| +\d{4}-\d\d-\d\d[ T]\d\d:.*")


def file_name(field: bytes) -> str:
    """The name in a header such as `--- "a/caf\\303\\251.c"` or `+++ x.c<tab>date`."""
    if quoted := re.match(_QUOTED, field):
        return os.fsdecode(codecs.decode(quoted[0][1:-1], "unicode_escape").encode("latin-1"))
    return os.fsdecode(_DATE.sub(b"", field).rstrip())


def git_names(field: bytes) -> tuple[str, str]:
    """The two names after `diff --git`. With bare spaces in them, only equal ones can be told."""
    if pair := re.fullmatch(rb"(%s|\S+) (%s|\S+)" % (_QUOTED, _QUOTED), field):
        return file_name(pair[1]), file_name(pair[2])
    middle = len(field) // 2
    return file_name(field[:middle]), file_name(field[middle + 1 :])


def common_path(old: str, new: str) -> str:
    """The one path that two names such as `a/x.c` and `b/x.c`, or `x.c.orig` and `x.c`, mean."""
    names = [checked(name) for name in (old, new) if name != NO_FILE]
    if not names:
        raise bad_patch("the patch has a diff that names no file")
    tops = {name.partition("/")[0] for name in names}
    has_prefixes = len(tops) > 1 or (NO_FILE in (old, new) and tops <= {"a", "b"})
    if has_prefixes and all("/" in name for name in names):
        names = [name.partition("/")[2] for name in names]
    return names[0] if names[-1].startswith(names[0] + ".") else names[-1]


def checked(path: str) -> str:
    """`path` in its plain form, if it stays inside a work tree."""
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if path.startswith("/"):
        raise bad_patch(f"the patch names an absolute path: {path}")
    if not parts or "\0" in path or len(path) > MAX_PATH_LENGTH or len(parts) > 200:
        raise bad_patch(f"the patch has a file name that cannot be used: {path!r}")
    if ".." in names_in(path):
        raise bad_patch(f"the patch names a path outside the tree: {path}")
    if is_inside_git(path):
        raise bad_patch(f"the patch names a path in Git's own folder: {path}")
    return "/".join(parts)
