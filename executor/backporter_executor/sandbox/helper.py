"""Starting one of our own modules in a bare interpreter."""

import marshal
import os
import sys
from pathlib import Path

from backporter_executor.sandbox.base import Launch


def helper_argv(module: str, launch: Launch, /, **arguments: object) -> list[str]:
    """A command line that calls `main(parent=our pid, **arguments)` in a module of this package.

    The arguments may hold secrets, so they travel in a file descriptor.
    """
    fd = launch.hand_over(marshal.dumps({"parent": os.getpid(), **arguments}))
    program = (
        f"import marshal, sys; sys.path.append({str(Path(__file__).parents[2])!r})\n"
        f"from {__package__}.{module} import main\n"
        f"with open({fd}, 'rb') as file: arguments = marshal.loads(file.read())\n"
        "main(**arguments)"
    )
    encoding = ["-X", f"utf8={int(sys.getfilesystemencoding() == 'utf-8')}"]
    return [sys.executable, "-I", "-S", *encoding, "-c", program]
