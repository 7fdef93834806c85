"""What /proc says about processes. The launcher imports this, so it stays light."""

import os

_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
_STATE, _PARENT, _GROUP, _RESIDENT_PAGES = 0, 1, 2, 21


def _read(pid: int, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""


def _field(pid: int, index: int) -> bytes:
    # The name comes first, in brackets, and can hold anything.
    fields = _read(pid, "stat").rpartition(b")")[2].split()
    return fields[index] if fields else b"0"


def is_running(pid: int) -> bool:
    return _field(pid, _STATE) not in (b"0", b"Z", b"X")


def group_of(pid: int) -> int:
    return int(_field(pid, _GROUP))


def descends_from(ancestor: int, pid: int) -> bool:
    """Whether the process or thread `pid` is below `ancestor`."""
    while pid := int(_field(pid, _PARENT)):
        if pid == ancestor:
            return True
    return False


def descendants(ancestor: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        children.setdefault(int(_field(pid, _PARENT)), []).append(pid)
    found = children.pop(ancestor, [])
    for pid in found:
        found += children.pop(pid, [])
    return found


def use_more_than(limit: int, pids: list[int]) -> bool:
    """Whether `pids` hold over `limit` bytes of memory, with what they share counted once."""
    resident = {pid: int(_field(pid, _RESIDENT_PAGES)) * _PAGE_BYTES for pid in pids}
    if sum(resident.values()) <= limit:
        return False
    return sum(_proportional_bytes(pid) or size for pid, size in resident.items()) > limit


def _proportional_bytes(pid: int) -> int:
    fields = _read(pid, "smaps_rollup").partition(b"\nPss:")[2].split()
    return int(fields[0]) << 10 if fields else 0
