"""`backporter demo`: a real backport of a small program's fix, with no model and no compiler."""

import argparse

from backporter import flags


def configure(parser: argparse.ArgumentParser) -> None:
    flags.add_output_arguments(parser)
    parser.add_argument(
        "--sandbox", choices=("auto", *flags.SANDBOX_LEVELS), help="how to isolate checks (auto)"
    )


def run(args: argparse.Namespace) -> int:
    import shlex

    from backporter import demo_project
    from backporter.cli import main
    from backporter.console import Console
    from backporter.out import Out

    with Out.claim(args.out, "demo") as out:
        out.check_free()
        options = demo_project.create(out.path)
    words = ["run", *options, "--out", str(out.path)]
    words += ["--sandbox", args.sandbox] * bool(args.sandbox) + ["--json"] * args.json
    console = Console()
    console.say(demo_project.STORY)
    console.say(f"$ backporter {shlex.join(words)}\n", "faint")
    return main(words)
