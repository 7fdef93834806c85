"""Write a configuration and certificates to start from.

Nothing is overwritten. Run it again with another --client for one more certificate, or after
deleting a certificate's folder to renew it.

example:
  backporter-executor init deploy --repo /src/expat --build make --host builder.example --client ci
"""

import argparse
import json
import re
import shlex
import tomllib
from pathlib import Path
from typing import Any

from backporter_api.errors import Code, ExecutorError

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PORT = 7443
_TEMPLATE = """\
# Relative paths are taken from this file's folder.
listen = {listen}
state_dir = "state"
hidden = ["tls"]  # no check can read the keys

[tls]
cert = "tls/executor/cert.pem"
key = "tls/executor/key.pem"
client_ca = "tls/executor/ca.pem"

[workspaces.{workspace}]
repo = {repo}
build = {build}
# upstream = "/mirrors/project.git"
# test = "make check"
accept_patches = false  # clients can name only revisions that are held here
allow = []  # files that a client may add to a fix's own
protected = [".github/*", ".gitlab-ci.yml"]  # files that no job may change
require = "review"  # the least assurance that publishes: review, equivalent or proven
"""
_CLIENT_TEMPLATE = """
[clients.{name}]
workspaces = [{workspace}]
read_only = false
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, nargs="?", default=Path(), metavar="DIR", help="where to write (.)")
    add("--repo", type=Path, default=Path("/src/project"), metavar="DIR", help="the source")
    add("--build", default="make", metavar="CMD", help="a shell line that builds it (make)")
    add("--workspace", metavar="ID", help="its name for clients (the folder's name)")
    add("--listen", metavar="HOST:PORT", help=f"port {_PORT}; on loopback unless --host is given")
    many: dict[str, Any] = {"action": "append", "metavar": "NAME"}
    add("--host", type=_host, help="a name or address that clients reach it by", **many)
    add("--client", help="a client to make a certificate for (client)", **many)


def run(args: argparse.Namespace) -> int:
    from backporter_executor.config import load_config, parse_config
    from backporter_executor.server.authority import Authority, files_in

    path, tls = args.folder / "executor.toml", args.folder / "tls"
    clients = list(dict.fromkeys(args.client or ([] if path.exists() else ["client"])))
    text = _configuration(args, clients)
    parse_config(tomllib.loads(text))  # bad options must leave nothing behind
    if not path.exists():
        args.folder.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        print(f"wrote {path}")
    config = load_config(path)

    wanted = {tls / "executor": ("executor", args.host or _LOOPBACK)}
    wanted |= {tls / "clients" / name: (name, ()) for name in clients}
    if missing := [folder for folder in wanted if not folder.exists()]:
        is_new = not (tls / "authority").exists() and not (tls / "executor").exists()
        authority = (Authority.create if is_new else Authority.load)(tls / "authority")
        for folder in missing:
            authority.issue(folder, *wanted[folder])
            print(f"wrote {folder}")
    for name in clients:
        if name not in config.clients:
            print(f"add [clients.{name}] with its workspaces to {path}")

    print(f"\nKeep {tls / 'authority'} off the executor's machine. Then:")
    print(f"  backporter-executor serve --config {shlex.quote(str(path))}")
    if clients and config.workspaces:
        files, host = files_in(tls / "clients" / clients[0]), (args.host or _LOOPBACK)[0]
        address = f"{f'[{host}]' if ':' in host else host}:{config.listen.rpartition(':')[2]}"
        words = ["--executor", address, "--workspace", next(iter(config.workspaces))]
        tls_words = "--tls-ca", files.ca, "--tls-cert", files.cert, "--tls-key", files.key
        print(f"  backporter run {shlex.join([*words, *map(str, tls_words)])} --fix FIX")
    return 0


def _configuration(args: argparse.Namespace, clients: list[str]) -> str:
    repo = args.repo.expanduser().resolve()
    workspace = _quoted(args.workspace or repo.name)
    text = _TEMPLATE.format(
        listen=_quoted(args.listen or f"{'[::]' if args.host else '127.0.0.1'}:{_PORT}"),
        workspace=workspace,
        repo=_quoted(str(repo)),
        build=_quoted(args.build),
    )
    grants = (_CLIENT_TEMPLATE.format(name=_quoted(name), workspace=workspace) for name in clients)
    return text + "".join(grants)


def _quoted(text: str) -> str:
    """JSON's strings are TOML's too, but for DEL and for bytes that are not UTF-8."""
    if re.search("[\x7f\ud800-\udfff]", text):
        raise ExecutorError(Code.INVALID_ARGUMENT, f"{text!r} cannot be written in a TOML file")
    return json.dumps(text, ensure_ascii=False)


def _host(text: str) -> str:
    if not re.fullmatch(r"(\*\.)?[A-Za-z0-9_.-]{1,253}|[0-9a-fA-F.]*(:[0-9a-fA-F.]*){2,7}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a host name or address, without a port")
    return text
