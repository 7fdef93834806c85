"""Choosing a level by trying it."""

from backporter_api.errors import Code, ExecutorError
from backporter_executor.sandbox.base import Sandbox
from backporter_executor.sandbox.levels import Level, Requested

_REMEDIES: dict[Level, str] = {
    "bubblewrap": (
        "install bubblewrap and allow it user namespaces (on Ubuntu 24.04, by an AppArmor profile;"
        " in a container, by its seccomp profile)"
    ),
    "landlock": "use Linux 5.19 or later, with landlock among its security modules",
    "external": "check that /bin/sh runs and that the temporary folder is writable",
}
_LAST_RESORT = "if a container or virtual machine is the boundary, choose the sandbox `external`"


def select_sandbox(requested: Requested = "auto") -> Sandbox:
    """The first level that runs a real command. `auto` never gives `external`."""
    levels: tuple[Level, ...] = ("bubblewrap", "landlock") if requested == "auto" else (requested,)
    failures = []
    for level in levels:
        try:
            return _find(level)
        except ExecutorError as error:
            failures.append(f"{error}: {_REMEDIES[level]}")
    if requested == "auto":
        failures.append(_LAST_RESORT)
    raise ExecutorError(Code.SANDBOX_UNAVAILABLE, "; ".join(failures))


def _find(level: Level) -> Sandbox:
    if level == "bubblewrap":
        from backporter_executor.sandbox.bubblewrap import Bubblewrap

        return Bubblewrap.find()
    if level == "landlock":
        from backporter_executor.sandbox.landlock import Landlock

        return Landlock.find()
    from backporter_executor.sandbox.external import External

    (sandbox := External()).probe()
    return sandbox
