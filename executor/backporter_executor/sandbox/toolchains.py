"""The folders that the programs on PATH need, and no more of what lies around them."""

import os
from collections.abc import Iterator
from pathlib import Path

_PROGRAM_FOLDERS = {"bin", "sbin", "shims"}
# What an installation prefix, a virtual environment or a version manager keeps beside them.
_PARTS = {
    *_PROGRAM_FOLDERS,
    *("lib", "lib32", "lib64", "libexec", "include", "share", "conf", "sysroot"),
    *("pyvenv.cfg", "versions", "version", "installs", "plugins", "pyenv.d"),
}


def toolchain_paths(search_path: str, home: Path, system: tuple[Path, ...]) -> set[Path]:
    found: set[Path] = set()
    seen: set[Path] = set()
    folders = [Path(os.path.normpath(entry)) for entry in search_path.split(os.pathsep)]
    while folders:
        folder = folders.pop()
        if folder in seen or not folder.is_absolute() or not os.path.isdir(folder):
            continue
        seen.add(folder)
        real = folder.resolve()
        is_system = not real.is_relative_to(home) or home == home.parent
        is_system = is_system and any(map(folder.is_relative_to, system))
        if is_system or home.is_relative_to(real):
            continue
        found |= {folder, *_parts_beside(folder, home)}
        folders += [real, *_folders_used_by(folder)]
    return found


def _parts_beside(folder: Path, home: Path) -> Iterator[Path]:
    prefix = folder.parent
    if folder.name not in _PROGRAM_FOLDERS or home.is_relative_to(prefix.resolve()):
        return
    # ~/.local/share is where programs keep the user's data.
    parts = _PARTS - {"share"} if prefix.name == ".local" else _PARTS
    for entry in _entries(prefix):
        is_cross_target = any(word in entry.name for word in ("-linux-", "-none-", "-unknown-"))
        if entry.name in parts or (is_cross_target and entry.is_dir()):
            yield Path(entry)


def _folders_used_by(folder: Path) -> Iterator[Path]:
    """Where its links lead, and the Python that a virtual environment was made from."""
    for entry in _entries(folder):
        if entry.is_symlink():
            target = Path(os.path.normpath(folder / os.readlink(entry)))
            if target.parent.name in _PROGRAM_FOLDERS:
                yield target.parent
    settings = folder.parent / "pyvenv.cfg"
    if os.path.isfile(settings) and os.access(settings, os.R_OK):
        for line in os.fsdecode(settings.read_bytes()).splitlines():
            key, _, value = line.partition("=")
            if key.strip() == "home":
                yield Path(value.strip())


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []
