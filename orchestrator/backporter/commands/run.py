"""`backporter run`: one backport."""

import argparse

from backporter import flags
from backporter.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s --repo DIR --fix FIX (--build CMD | --no-build) [options]"
    flags.add_fix_arguments(parser)
    flags.add_workspace_arguments(parser)
    flags.add_job_arguments(parser)
    flags.add_policy_arguments(parser)
    flags.add_output_arguments(parser)
    parser.add_argument(
        "--verify-backend", action="store_true", help="only check that the model can call tools"
    )


def run(args: argparse.Namespace) -> int:
    from backporter.connection import Connection
    from backporter.console import Console
    from backporter.out import Out
    from backporter.policy import Policy
    from backporter.spec import JobSpec
    from backporter.target import Target

    policy = Policy.from_args(args)
    if args.verify_backend:
        from backporter.diagnosis import check_models, report

        return report(check_models(policy))
    target = Target.from_args(args, policy.redactor)
    if not args.fix:
        raise UsageError("give --fix with a revision, a patch file or a commit URL")
    label = (*args.cve_id, "run")[0]
    with Out.claim(args.out, label) as out, Connection(target, out.path) as connection:
        # These load while a private executor does.
        from backporter.summary import present
        from backporter.workflow import run_job

        result = run_job(connection, JobSpec.from_args(args, target.repo), policy, out, Console())
    return present(result, as_json=args.json)
