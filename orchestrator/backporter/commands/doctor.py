"""`backporter doctor`: what works here."""

import argparse

from backporter import flags


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [--model [NAME]] [--executor ADDRESS] [options]"
    parser.conflict_handler = "resolve"  # here --model may come without a name
    parser.add_argument(
        "--sandbox", choices=("auto", *flags.SANDBOX_LEVELS), help="the level to try (auto)"
    )
    flags.add_remote_arguments(parser)
    flags.add_policy_arguments(parser)
    add = parser.add_argument_group("trying the model").add_argument
    add(
        "--model",
        nargs="?",
        const="",
        metavar="NAME",
        help="try this model, or the one that is set",
    )
    add("--verify-backend", action="store_true", help="the same as --model alone")


def run(args: argparse.Namespace) -> int:
    import itertools
    import tempfile
    from pathlib import Path

    from backporter.connection import Connection
    from backporter.policy import Policy
    from backporter.target import Target

    try_model = args.verify_backend or args.model is not None
    args.model = args.model or None
    policy = Policy.from_args(args)
    target = Target.remote(args) if args.executor else Target(sandbox=args.sandbox or "auto")
    with tempfile.TemporaryDirectory() as home, Connection(target, Path(home)) as connection:
        from backporter import diagnosis

        models = diagnosis.check_models(policy) if try_model else [diagnosis.describe_model(policy)]
        machine = itertools.chain(
            diagnosis.check_executor(connection), [diagnosis.check_identity()]
        )
        return diagnosis.report(itertools.chain(machine, models))
