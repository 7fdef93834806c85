"""Paths that no work tree may hold."""

import re

MAX_PATH_LENGTH = 4096
# Some file systems ignore case, trailing dots and joiners, and know a folder by a short name.
_GIT_FOLDER = re.compile(r"(\.git|git~1)[. ]*(:.*)?", re.IGNORECASE)
_IGNORABLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


def names_in(path: str) -> list[str]:
    """The parts of `path`, as the most lenient file system would read them."""
    return re.split(r"[/\\]", _IGNORABLE.sub("", path))


def is_inside_git(path: str) -> bool:
    return any(map(_GIT_FOLDER.fullmatch, names_in(path)))
