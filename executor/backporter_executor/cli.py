"""The `backporter-executor` command."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from backporter_api.errors import Code, ExecutorError
from backporter_api.text import one_line

COMMANDS = ("init", "serve", "health", "interpreter", "private")
_BAD_INPUT, _FAILED = 2, 3


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ExecutorError(Code.INVALID_ARGUMENT, f"{message} (see {self.prog} --help)")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="backporter-executor",
        description="Hold source trees, and backport onto them for gRPC clients.",
        epilog="example: backporter-executor serve --config executor.toml",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"backporter_executor.commands.options.{name}")
        text = module.__doc__ or ""
        command = commands.add_parser(
            name,
            help=text.partition("\n")[0],
            description=text,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.configure(command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    # Children start by exec only, and gRPC's own log would break our one-line errors.
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # finding them reads every package
    gc.set_threshold(500_000)  # a job makes many statements, and needs them to its end
    atexit.register(gc.freeze)  # or the exit would look through them all
    try:
        args = build_parser().parse_args(argv)
        return int(_load(args.command).run(args))
    except (ExecutorError, OSError) as error:
        print(f"backporter-executor: {one_line(str(error))}", file=sys.stderr)
        is_input = isinstance(error, ExecutorError) and error.code == Code.INVALID_ARGUMENT
        return _BAD_INPUT if is_input else _FAILED


def _load(command: str) -> Any:
    """Code is never garbage, and looking through it for cycles is a tenth of the loading."""
    gc.disable()
    try:
        return import_module(f"backporter_executor.commands.{command}")
    finally:
        gc.freeze()
        gc.enable()
