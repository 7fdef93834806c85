"""Failures that end a command with one line, and the exit statuses."""

from enum import IntEnum


class ExitStatus(IntEnum):
    OK = 0
    NEEDS_HUMAN = 1
    USAGE = 2
    FAILED = 3
    INTERRUPTED = 130


class BackporterError(Exception):
    """The environment, the executor or the provider failed."""

    exit_status = ExitStatus.FAILED

    def __init__(self, message: str, code: str = "ENVIRONMENT") -> None:
        super().__init__(message)
        self.code = code


class UsageError(BackporterError):
    """Bad usage, input or configuration. Nothing was changed."""

    exit_status = ExitStatus.USAGE

    def __init__(self, message: str, code: str = "BAD_INPUT") -> None:
        super().__init__(message, code)
