"""Time one backport beside yocto-security-tools 1.3, and beside our release, in interleaved rounds.

Each tree has one 2,000-line C file that the fix changes, and a build that does nothing. Beside the
peer, the fix conflicts in one region. Our time runs from OpenJob to published, over gRPC, with the
sandbox on. The peer's is its preflight, open and backport steps. Beside the release, the time is
that of a whole `backporter run` on a small tree. The first round only warms caches.

`make bench` runs both comparisons, and `make bench-release` the second alone. `make bench-corpus`
times whole runs of corpus cases beside the release.
"""

import argparse
import contextlib
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from cases import all_cases

from backporter_api import Executor
from backporter_api.v1 import executor_pb2 as pb
from support.model_server import ModelServer, call
from support.repos import GIT_ENV, Repo

BIN = Path(sys.executable).parent
ROOT = Path(__file__).resolve().parents[2]
PACKAGE_FOLDERS = ("proto", "executor", "orchestrator")
TARGET = "bench_target.c"
RESOLUTION = "int check(int n) { return n < 64 ? n + 1 : 0; }\n"
RESOLVE = {"resolutions": [{"path": TARGET, "region": 1, "text": RESOLUTION}], "note": "Kept it."}
DONE = {"status": "done", "reason": "resolved"}
SMALL_TREE = 50  # files
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}


def target_file(check, serial):
    lines = [f"static int value_{n} = {n + serial}; /* filler */\n" for n in range(2000)]
    lines[1000] = f"int check(int n) {{ return {check}; }}\n"
    return {TARGET: "".join(lines)}


def make_tree(path, files):
    """A packed checkout of `files` small files, the target among them."""
    repo = Repo.create(path)
    repo.git("config", "gc.auto", "0")
    stream = ["commit refs/heads/main\ncommitter Bench <bench@project.test> 0 +0000\ndata 0\n"]
    for n in range(files - 1):
        name, text = f"src/part{n // 2000:03}/dir{n // 40:05}/file{n:06}.c", f"int filler_{n};\n"
        stream.append(f"M 100644 inline {name}\ndata {len(text)}\n{text}")
    repo.git("fast-import", "--quiet", stdin="".join(stream).encode())
    repo.git("reset", "-q", "--hard")
    repo.commit(target_file("0", 0))
    return repo


def peak_mb(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def timed_process(command, env, ok=(0,)):
    """Its seconds, its tree's CPU seconds, and the peak of its largest process, or ours if more."""
    start = time.perf_counter()
    process = subprocess.Popen(
        command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in ok:
        sys.exit(f"{command} failed")
    seconds, cpu_seconds = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return {"seconds": seconds, "cpu_seconds": cpu_seconds, "peak_mb": usage.ru_maxrss / 1024}


def timed_run(source, words, env, ok=(0,)):
    """A whole run. Every version's `source` runs on the same installed libraries."""
    path = os.pathsep.join(str(source / name) for name in PACKAGE_FOLDERS)
    return timed_process([BIN / "backporter", "run", *words], env | {"PYTHONPATH": path}, ok)


class Tree:
    """A checkout that gets a new fix for each play."""

    def __init__(self, scratch, files):
        self.scratch = scratch
        self.repo, self.serials = make_tree(scratch / "tree", files), itertools.count(1)
        self.env = GIT_ENV | {"PATH": f"{scratch}:/usr/bin:/bin", "HOME": str(scratch / "home")}

    def run(self, *more, source=ROOT):
        words = ["--repo", self.repo.path, "--fix", self.fix, "--build", "echo built", *more]
        return timed_run(source, words, self.env)

    def run_with_model(self, source=ROOT):
        with ModelServer([call("resolve_conflicts", **RESOLVE), call("finish", **DONE)]) as model:
            return self.run(*model.flags, source=source)

    def commit(self, check, serial):
        self.repo.write(target_file(check, serial))
        self.repo.git("commit", "-q", "-m", "Change the check", TARGET)
        return self.repo.head

    def play(self, contestant, conflicts=True):
        """Each play has a new file, so that nothing parsed in an earlier one is of use."""
        serial = next(self.serials)
        base, self.fix = self.commit("n", serial), self.commit("n < 64 ? n : 0", serial)
        wanted = RESOLUTION.encode() if conflicts else self.repo.read(TARGET)
        self.repo.git("reset", "-q", "--hard", base)
        if conflicts:
            self.commit("n + 1", serial)
        time.sleep(1.1)  # or Git takes the new file for racily clean, and reads it each time
        self.repo.git("update-index", "--really-refresh", "--force-write-index")
        os.sync()  # or a contestant would pay for writing out what the set-up left
        sample = contestant()
        assert "error" in sample or wanted in self.repo.read(TARGET)
        return sample


class Contest(Tree):
    """The tree, with a running executor and a running peer."""

    def __init__(self, stack, scratch, files, peer_bin):
        super().__init__(scratch, files)
        (scratch / "agent").mkdir()
        (scratch / "devtool").write_text("#!/bin/sh\necho built\n")
        (scratch / "devtool").chmod(0o755)
        worker = [peer_bin / "python", Path(__file__).with_name("peer_worker.py")]
        self.peer_process = stack.enter_context(subprocess.Popen(worker, env=self.env, **PIPES))
        private = [BIN / "backporter-executor", "private"]
        self.server = stack.enter_context(subprocess.Popen(private, env=self.env, **PIPES))
        workspace = {"repo": str(self.repo.path), "build": "echo built"}
        config = {"listen": f"unix:{scratch}/socket", "state_dir": f"{scratch}/state"}
        exchange(self.server, config | {"workspaces": {"w": workspace}})
        self.executor = stack.enter_context(Executor(config["listen"]))

    def ours(self):
        start = time.perf_counter()
        with self.executor.open_job("w", [self.fix]) as job:
            job.apply_fixes()
            job.call("resolve_conflicts", RESOLVE)
            job.call("finish", DONE)
            seconds = time.perf_counter() - start
        assert job.outcome.published_ref and job.outcome.checks[0].state == pb.CHECK_STATE_PASSED
        assert job.outcome.sandbox >= pb.SANDBOX_LEVEL_LANDLOCK
        return {"seconds": seconds, "peak_mb": peak_mb(self.server.pid)}

    def peer(self):
        folders = {"work": str(self.repo.path), "agent_dir": str(self.scratch / "agent")}
        task = {**folders, "fix": self.fix, "path": TARGET, "resolution": RESOLUTION}
        return exchange(self.peer_process, task) | {"peak_mb": peak_mb(self.peer_process.pid)}


def exchange(process, message):
    print(json.dumps(message), file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


def interleave(contestants, rounds):
    samples = defaultdict(list)
    for _ in range(rounds + 1):
        for name, contestant in contestants.items():
            samples[name].append(contestant())
    return {name: summary(found[1:]) for name, found in samples.items()}


def summary(samples):
    if failed := next((each for each in samples if "error" in each), None):
        return {"error": failed["error"]}
    figures = {"median_ms": median_ms(samples, "seconds")}
    if "cpu_seconds" in samples[0]:
        figures["cpu_ms"] = median_ms(samples, "cpu_seconds")
    return figures | {"peak_mb": round(max(each["peak_mb"] for each in samples))}


def median_ms(samples, key):
    return round(1000 * statistics.median(each[key] for each in samples))


def report(case, figures, rival="peer"):
    ours, theirs = figures["ours"].get("median_ms"), figures[rival].get("median_ms")
    ratio = round(theirs / ours, 2) if theirs else None
    load = round(os.getloadavg()[0], 1)
    print(json.dumps({"case": case, "times_as_fast": ratio, **figures, "load": load}), flush=True)


def measure_tree(files, rounds, peer_bin):
    with tempfile.TemporaryDirectory(prefix="bench-") as folder, contextlib.ExitStack() as stack:
        contest = Contest(stack, Path(folder).resolve(), files, peer_bin)
        plays = {"ours": contest.ours, "peer": contest.peer, "whole_run": contest.run_with_model}
        return interleave({name: partial(contest.play, plays[name]) for name in plays}, rounds)


def compare_with_peer(peer_bin, sizes, rounds):
    commands = {"ours": BIN / "backporter", "peer": peer_bin / "cve-agent"}
    helps = {name: partial(timed_process, [c, "--help"], GIT_ENV) for name, c in commands.items()}
    report("--help", interleave(helps, 3 * rounds))
    for files in sizes:
        share = 3 if files <= 10_000 else 1 if files <= 100_000 else 1 / 3  # short runs vary most
        report(f"{files} files", measure_tree(files, max(1, int(share * rounds)), peer_bin))


def compare_with_release(release, rounds):
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        tree = Tree(Path(folder).resolve(), SMALL_TREE)
        for case, run, conflicts in (
            ("whole run, clean merge", tree.run, False),
            ("whole run, with a model", tree.run_with_model, True),
        ):
            plays = {
                name: partial(tree.play, partial(run, source=source), conflicts)
                for name, source in (("ours", ROOT), ("release", release))
            }
            report(case, interleave(plays, 3 * rounds), "release")


def compare_on_corpus(release, cases):
    """Each case is run once by each version. They take turns to go first, which costs more."""
    versions, samples = [("ours", ROOT), ("release", release)], defaultdict(list)
    with tempfile.TemporaryDirectory(prefix="bench-") as home:
        for case in cases:
            case.build()
            words = ["--repo", case.source.path, "--onto", "stable", "--fix", case.fix]
            words += ["--no-build", "--dry-run"]
            versions.reverse()
            for name, source in versions:  # a run that stops for a person exits with 1
                samples[name].append(timed_run(source, words, GIT_ENV | {"HOME": home}, ok=(0, 1)))
    figures = {name: summary(found) for name, found in samples.items()}
    report(f"whole run, {len(cases)} corpus cases", figures, "release")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, help="compare with the peer in this environment")
    parser.add_argument(
        "--release", type=Path, help="compare with the release's source in this folder"
    )
    parser.add_argument("--files", type=int, nargs="*", default=[5_000, 80_000, 200_000])
    parser.add_argument(
        "--rounds", type=int, default=7, help="for trees of 10,001 to 100,000 files"
    )
    parser.add_argument("--mirrors", type=Path, help="beside the release, run corpus cases instead")
    parser.add_argument("--folder", type=Path, default=Path(".score"), help="keeps their bases")
    parser.add_argument("--every", type=int, default=15, metavar="N", help="every Nth case")
    args = parser.parse_args()
    if not (args.peer or args.release):
        parser.error("give --peer, --release or both")
    if args.release and args.mirrors:
        cases = list(all_cases(args.mirrors.resolve(), args.folder.resolve() / "bases"))
        compare_on_corpus(args.release.absolute(), cases[:: args.every])
    elif args.release:
        compare_with_release(args.release.absolute(), args.rounds)
    if args.peer:
        compare_with_peer(args.peer.absolute() / "bin", args.files, args.rounds)


if __name__ == "__main__":
    main()
