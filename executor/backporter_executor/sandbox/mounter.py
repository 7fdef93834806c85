"""Mounts overlays in a namespace of its own, then becomes bubblewrap."""

import os
import sys

from backporter_executor.sandbox import kernel


def main(parent: int, overlays: list[tuple[str, str]], argv: list[str]) -> None:
    """Each overlay is its lower folder, and a folder that holds upper/, work/ and merged/."""
    try:
        kernel.enter_user_namespace(os.geteuid(), os.getegid(), kernel.CLONE_NEWNS)
        kernel.end_with(parent)
        kernel.restore_signals()
        for lower, changes in overlays:
            # Named by descriptor, a path needs no escaping of its commas and colons.
            options = "userxattr,volatile,lowerdir={},upperdir={},workdir={}".format(
                *(
                    f"/proc/self/fd/{os.open(path, os.O_PATH)}"
                    for path in (lower, f"{changes}/upper", f"{changes}/work")
                )
            )
            merged = os.fsencode(f"{changes}/merged")
            kernel.call("mount", b"overlay", merged, b"overlay", 0, options.encode())
        os.execv(argv[0], argv)
    except OSError as error:
        sys.exit(f"cannot mount an overlay: {error}")
