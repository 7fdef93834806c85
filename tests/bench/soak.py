"""Many jobs on one executor, which is killed again and again on the way.

    python tests/bench/soak.py [--jobs 200] [--at-once 16] [--kills 20]

Each job has a conflict, an edit that would show if it ran twice, a sandboxed build, and a commit
to publish. Kills hide a leak, so the same jobs then run on an executor that is left alone, and
its memory is read after each tenth of them. It exits 1 if anything is lost, doubled or growing.
"""

import argparse
import collections
import random
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from backporter_api import Executor
from backporter_api.v1 import executor_pb2 as pb
from support.executor import finish
from support.repos import Repo
from support.serve import Server

FLAT = 1.05  # how much memory may grow over the second half of the jobs
STEPS = ["OpenJob", "ApplyFixes", "ResolveConflicts", "ReplaceInFile", "GitAmend"]
STEPS += ["BuildRecipe", "Finish"]
WANTED = "checked\nonce\n"


class Lane:
    """One repository, and the jobs that run on it one after another."""

    def __init__(self, folder, name, count):
        self.name, self.repo = name, Repo.create(folder / name)
        self.files = [f"file{number}.txt" for number in range(count)]
        root = self.repo.commit(dict.fromkeys(self.files, "flawed\n"))
        self.fixes = [self.repo.commit({file: "fixed\n"}, f"Fix {file}") for file in self.files]
        self.repo.git("checkout", "-q", "-b", "stable", root)
        self.base = self.repo.commit(dict.fromkeys(self.files, "drifted\n"))
        self.jobs = []

    def work(self, executor, on_step):
        for file, fix in zip(self.files, self.fixes, strict=True):
            for _ in self._steps(executor, file, fix):
                on_step()

    def _steps(self, executor, file, fix):
        resolution = {"path": file, "region": 1, "text": "checked\n"}
        edit = {"path": file, "old_text": "checked\n", "new_text": WANTED}
        with executor.open_job(self.name, [fix], no_rules=True) as job:
            yield job.opened
            yield job.apply_fixes()
            yield job.call("resolve_conflicts", {"resolutions": [resolution], "note": "Adapted."})
            yield job.call("replace_in_file", edit)
            yield job.call("git_amend", {"paths": [file], "message_mode": "no_edit"})
            yield job.call("build_recipe")
            yield finish(job)
            job.read_artifact(job.outcome.patches[0])
            job.refresh()
        self.jobs.append(job)

    def tally(self):
        repo, log = self.repo, f"{self.base}..HEAD"
        commits, subjects = repo.git("rev-list", log).split(), repo.git("log", "--format=%s", log)
        done = [job for job in self.jobs if job.outcome.status == pb.STATUS_DONE]
        landed = sum(job.outcome.commit in commits for job in done)
        twice = sum([each.method for each in job.receipts] != STEPS for job in self.jobs)
        twice += sum(repo.read(file).count(b"once") > 1 for file in self.files)
        twice += len(commits) - len(set(subjects.splitlines()))
        try:
            repo.git("fsck", "--strict", "--full")
            is_sound = not repo.git("status", "--porcelain") and not [*repo.path.rglob("*.lock")]
        except AssertionError:
            is_sound = False
        return {
            "done": landed,
            "lost": len(self.files) - landed,
            "doubled": twice,
            "wrong files": sum(repo.read(file) != WANTED.encode() for file in self.files),
            "unsound repositories": int(not is_sound),
        }


class Progress:
    def __init__(self):
        self._changed, self.done, self._is_over = threading.Condition(), 0, False

    def add(self):
        with self._changed:
            self.done += 1
            self._changed.notify_all()

    def end(self):
        with self._changed:
            self._is_over = True
            self._changed.notify_all()

    def reach(self, count):
        """Wait for `count` steps. False if the work ended short of it."""
        with self._changed:
            self._changed.wait_for(lambda: self.done >= count or self._is_over)
            return self.done >= count


def soak(args, folder, meanwhile):
    """Run the jobs beside `meanwhile(server, progress)`, and count what came of them."""
    counts = [len(range(lane, args.jobs, args.at_once)) for lane in range(args.at_once)]
    lanes = [Lane(folder, f"repo{number}", count) for number, count in enumerate(counts)]
    workspaces = {
        lane.name: {"repo": lane.repo.path, "build": "! grep -l '<<<' *"} for lane in lanes
    }
    progress, started = Progress(), time.monotonic()
    server = Server(folder, workspaces=workspaces, limits={"checks": args.at_once})
    with server, ThreadPoolExecutor(args.at_once + 1) as pool:
        clients = [Executor(server.address, reconnect_seconds=300) for _ in lanes]
        for client in clients:
            client.capabilities()
        beside = pool.submit(meanwhile, server, progress)
        pairs = zip(lanes, clients, strict=True)
        for work in [pool.submit(lane.work, client, progress.add) for lane, client in pairs]:
            if error := work.exception():
                print(f"a lane stopped: {error!r}", file=sys.stderr)
        progress.end()
        figures = collections.Counter(beside.result())
    for lane in lanes:
        figures.update(lane.tally())
    figures["jobs left on disk"] = len(list(folder.glob("state/jobs/*")))
    figures["jobs restored"] = len(server.events("job_restored"))
    figures["seconds"] = round(time.monotonic() - started)
    return figures


def killer(args):
    def kill(server, progress):
        chance, kills, in_publishing = random.Random(args.seed), 0, 0
        # The lanes move nearly in step, so kills are timed by steps: by jobs, all would hit one.
        steps = range(len(STEPS) * max(args.jobs - args.at_once, args.jobs // 2))
        for step in sorted(chance.sample(steps, args.kills)):
            if not progress.reach(step):
                break
            time.sleep(chance.uniform(0, 0.2))
            server.kill()
            for journal in server.settings["state_dir"].glob("jobs/*/journal.jsonl"):
                last_line = journal.read_bytes().rstrip().rpartition(b"\n")[2]
                in_publishing += last_line.startswith(b'{"intent"')
            server.start()
            kills += 1
        return {"kills": kills, "jobs caught publishing": in_publishing}

    return kill


def gauge(args, readings):
    def read(server, progress):
        for tenth in range(1, 11):
            if progress.reach(len(STEPS) * args.jobs * tenth // 10):
                lines = Path(f"/proc/{server.process.pid}/status").read_text().splitlines()
                readings.append(next(int(x.split()[1]) for x in lines if "VmRSS" in x) / 1024)
        return {}

    return read


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for flag, default in (("--jobs", 200), ("--at-once", 16), ("--kills", 20), ("--seed", 1)):
        parser.add_argument(flag, type=int, default=default)
    args, megabytes, is_good = parser.parse_args(), [], True
    for title, meanwhile in (("killed", killer(args)), ("left alone", gauge(args, megabytes))):
        with tempfile.TemporaryDirectory(prefix="soak-") as folder:
            figures = soak(args, Path(folder), meanwhile)
        print(f"{title}: " + ", ".join(f"{name} {count}" for name, count in figures.items()))
        faults = "lost", "doubled", "wrong files", "unsound repositories", "jobs left on disk"
        is_good &= not any(figures[name] for name in faults)
        is_good &= figures.get("kills", args.kills) == args.kills
    print("resident MB after each tenth:", *(f"{each:.1f}" for each in megabytes))
    is_good &= len(megabytes) == 10 and megabytes[-1] <= FLAT * megabytes[4]
    print("passed" if is_good else "FAILED")
    return 0 if is_good else 1


if __name__ == "__main__":
    sys.exit(main())
