"""The level at which the operator's container or machine is the boundary."""

from pathlib import Path

from backporter_api.errors import Code, ExecutorError
from backporter_executor.sandbox import view
from backporter_executor.sandbox.base import Launch, Sandbox
from backporter_executor.sandbox.command import Command, Overlay
from backporter_executor.sandbox.helper import helper_argv
from backporter_executor.sandbox.policy import SandboxPolicy


class External(Sandbox):
    """Filters the environment, drops capabilities and keeps the limits. It fences nothing."""

    level = "external"

    def _argv(self, command: Command, policy: SandboxPolicy, launch: Launch) -> list[str]:
        return launcher_argv(command, policy, launch, launch.scratch())


def launcher_argv(
    command: Command, policy: SandboxPolicy, launch: Launch, temporary: Path, **confinement: object
) -> list[str]:
    for mount in command.mounts:
        if isinstance(mount, Overlay) or mount.target != mount.source:
            raise ExecutorError(Code.UNSUPPORTED, f"only bubblewrap can mount {mount.target}")
    return helper_argv(
        "launcher",
        launch,
        argv=list(command.argv),
        cwd=str(command.cwd),
        env=view.environment(command, policy, temporary),
        uid=command.uid,
        status_fd=launch.status_fd,
        **confinement,
    )
