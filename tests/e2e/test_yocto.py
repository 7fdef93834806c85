"""The real command in a Yocto build environment."""

import json
import signal

import pytest

from support.cli import Cli, finish
from support.model_server import ModelServer, call
from support.repos import Repo
from support.serve import Server, wait_until
from support.yocto import CVE, FLAWS, RECIPE, RECIPES, SOURCE, Yocto, patch


@pytest.fixture
def yocto(tmp_path):
    return Yocto(tmp_path / "yocto")


@pytest.fixture
def cli(tmp_path, yocto):
    return Cli(tmp_path, **yocto.environment)


def words(yocto, fix, *more):
    recipe = "--recipe", "tiny-native", "--cve-id", CVE, "--mirror-dir", yocto.mirrors
    return ["run", *recipe, "--fix", fix, "--json", *more]


def wait_for_the_proof(yocto, process):
    landed = yocto.layer.path / RECIPES / "files" / f"{CVE}.patch"
    wait_until(lambda: landed.exists() or process.poll() is not None)


def test_a_model_resolves_a_conflict(yocto, cli):
    line, _ = FLAWS["divide"]
    rounded = patch(line, "    share += (total + 1) / parts;\n")
    yocto.set_recipe(files={f"{RECIPES}/files/usage.patch": rounded})
    fix = yocto.change(line, "    share += parts ? total / parts : 0;\n", "Check the divisor")
    text = "    share += parts ? (total + 1) / parts : 0;\n"
    resolutions = [{"path": "lib/tiny.c", "region": 1, "text": text}]
    script = [
        call("resolve_conflicts", resolutions=resolutions, note="Kept the rounding."),
        call("finish", status="done", reason="It builds."),
    ]

    with ModelServer(script) as server:
        done = cli.in_process(*words(yocto, fix, "--no-rules", *server.flags))

    assert (done.status, done.result["resolved_by"]) == (0, "model"), done
    assert done.result["checks"]["build"] == "passed"
    assert done.result["layer_commit"] == yocto.layer.head
    assert f"+{text}".encode() in yocto.layer.read(f"{RECIPES}/files/{CVE}.patch")
    message = yocto.layer.git("log", "-1", "--format=%B")
    assert "Kept the rounding." in message
    assert "Assisted-by: " in message


@pytest.mark.parametrize(
    ("condition", "level"), [("parts == 0", "equivalent"), ("parts", "review")]
)
def test_a_conflict_is_finished_by_hand_to_a_layer_commit(yocto, cli, condition, level):
    line, guard = FLAWS["divide"]
    remarked = line.replace(";", "; /* rounds down */")
    yocto.set_recipe(files={f"{RECIPES}/files/usage.patch": patch(line, remarked)})
    out = cli.in_process(*words(yocto, yocto.fix(), "--no-rules")).out
    assert cli.in_process("edit", out).status == 0
    source = Repo(out / "source")
    assert source.git("status", "--porcelain") == "UU lib/tiny.c"
    resolved = guard.replace("parts == 0", condition) + remarked
    source.write({"lib/tiny.c": SOURCE.replace(line, resolved)})

    done = cli.in_process("continue", out, "--json")

    result = done.result
    assert (done.status, result["resolved_by"], result["assurance"]) == (0, "person", level), done
    assert (result["checks"]["build"], result["layer_commit"]) == ("passed", yocto.layer.head)
    added = yocto.layer.read(f"{RECIPES}/files/{CVE}.patch").decode()
    assert f"+    if ({condition})" in added and f"CVE: {CVE}\nUpstream-Status: Backport" in added


@pytest.mark.parametrize("is_dismissal", [False, True])
def test_the_summary_names_the_layer_and_how_to_review_its_commit(yocto, cli, is_dismissal):
    work = ("--mark-not-applicable", "disputed: by upstream")
    if not is_dismissal:
        work = "--mirror-dir", yocto.mirrors, "--fix", yocto.fix(), "--no-build"
    done = cli.in_process("run", "--recipe", "tiny-native", "--cve-id", CVE, *work)

    lines = [line.split() for line in done.stdout.splitlines()]
    assert ["layer", str(yocto.layer.path)] in lines, done
    assert lines[-1] == ["git", "-C", str(yocto.layer.path), "show", yocto.layer.head[:12]]


def test_a_batch_of_three_stacks_and_is_skipped_the_second_time(yocto, cli):
    ids = [f"CVE-2099-000{n}" for n in "123"]
    fixes = dict(zip(ids, map(yocto.fix, FLAWS), strict=True))
    info = {cve: {"name": "tiny-native", "hashes": [fix]} for cve, fix in fixes.items()}
    (cli.folder / "info.json").write_text(json.dumps(info))
    (cli.folder / "list.txt").write_text("\n".join(ids))
    inputs = "--cve-info", "info.json", "--cve-list", "list.txt", "--mirror-dir", yocto.mirrors

    def statuses():
        done = cli.in_process("run", *inputs, "--json")
        assert done.status == 0, done
        return [json.loads(line)["status"] for line in done.stdout.splitlines()]

    assert statuses() == ["done"] * 3
    subjects = yocto.layer.git("log", "-3", "--reverse", "--format=%s").splitlines()
    assert subjects == [f"tiny: fix {cve}" for cve in ids]
    listed = [
        line.split()[0] for line in yocto.layer.read(RECIPE).decode().splitlines() if "CVE" in line
    ]
    assert listed == [f"file://{cve}.patch" for cve in ids]
    after = yocto.snapshot()
    assert (statuses(), yocto.snapshot()) == (["already_applied"] * 3, after)


def test_an_unknown_recipe_is_not_blamed_on_each_commit(yocto, cli):
    info = {CVE: {"name": "huge", "hashes": [yocto.fix(), yocto.fix("pick")]}}
    (cli.folder / "info.json").write_text(json.dumps(info))
    inputs = "--cve-info", "info.json", "--cve-id", CVE, "--mirror-dir", yocto.mirrors
    done = cli.in_process("run", *inputs)
    assert (done.status, done.stderr.count("has a recipe huge")) == (2, 1), done


def test_ctrl_c_during_the_proof_takes_the_commit_back(yocto, cli):
    yocto.pause_proofs()
    fix, before = yocto.fix(), yocto.snapshot()
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # `&` has it ignored
    process = cli.start(*words(yocto, fix, "--no-build"))
    signal.signal(signal.SIGINT, earlier)
    wait_for_the_proof(yocto, process)

    process.send_signal(signal.SIGINT)

    assert (finish(process).status, yocto.snapshot()) == (130, before)


def test_a_remote_executor_that_dies_during_the_proof_ends_it_after_a_restart(yocto, tmp_path):
    flag = yocto.pause_proofs()
    fix, base = yocto.fix(), yocto.layer.head
    with Server(tmp_path, workspaces={"w": yocto.workspace(build=False)}) as server:
        remote = "--executor", server.address, "--workspace", "w", "--recipe", "tiny-native"
        process = Cli(tmp_path).start("run", *remote, "--cve-id", CVE, "--fix", fix, "--json")
        wait_for_the_proof(yocto, process)

        server.kill()
        flag.unlink()
        server.start()

        done = finish(process)
    assert (done.status, done.result["layer_commit"]) == (0, yocto.layer.head), done
    assert yocto.layer.git("rev-parse", "HEAD^") == base
    assert yocto.layer.git("status", "--porcelain") == ""


def test_an_unknown_recipe_is_one_line(yocto, cli):
    done = cli.in_process(*words(yocto, yocto.fix(), "--recipe", "huge"))
    assert done.status == 2
    assert done.stderr.splitlines()[-1].endswith("no layer of this build has a recipe huge")
