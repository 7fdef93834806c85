"""Offer the workspaces of a configuration file until SIGTERM.

example: backporter-executor serve --config executor.toml
"""

import argparse
import logging
import signal
import threading
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, required=True, metavar="FILE", help="a TOML file")


def run(args: argparse.Namespace) -> int:
    from backporter_executor.config import load_config
    from backporter_executor.server.serving import serving

    config = load_config(args.config)
    logging.basicConfig(level=logging.INFO)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with serving(config):
        logging.getLogger(__name__).info("listening on %s", config.listen)
        stop.wait()
    return 0
