"""`backporter check --recipe`: rating the CVE patches that a recipe carries."""

import json

import pytest

from backporter_executor.workspaces.yocto import history
from support.cli import Cli
from support.executor import running_executor
from support.yocto import FLAWS, RECIPES, SOURCE, Yocto, patch


@pytest.fixture
def yocto(tmp_path):
    return Yocto(tmp_path / "yocto")


def carry(yocto, edits):
    """Give the recipe a patch for each `name: (old, new, origin)`, each on top of the last."""
    files, source = {}, SOURCE.replace("return 2;", "return 64;")
    for name, (old, new, origin) in edits.items():
        link = f" [https://forge.test/o/tiny/commit/{origin}]" if origin else ""
        files[f"{RECIPES}/files/{name}"] = patch(
            old, new, f"Upstream-Status: Backport{link}\n", source
        )
        source = source.replace(old, new)
    yocto.set_recipe(more="".join(f'SRC_URI += "file://{name}"\n' for name in edits), files=files)


def guarded(flaw, fix):
    line, guard = FLAWS[flaw]
    return line, guard + line, fix


def by_name(done):
    return {each["backport"]: each for each in map(json.loads, done.stdout.splitlines())}


def test_each_patch_is_rated_and_the_worst_come_first(yocto, tmp_path):
    divide, pick, measure = map(yocto.fix, ("divide", "pick", "measure"))
    later = yocto.change("index > 7", "index < 0 || index > 7", f"Both ends\n\nFixes: {pick[:12]}")
    remark = yocto.change("argc < 2", "argc < 2 /* why */", f"Explain\n\nFollow-up to {divide}")
    line, right, _ = guarded("measure", measure)
    carry(
        yocto,
        {
            "CVE-2099-0001.patch": guarded("divide", divide),
            "CVE-2099-0002.patch": ("argc < 2", "argc < 3", ""),
            "CVE-2099-0003.patch": (line, right.replace("!text", "text"), measure),
            "CVE-2099-0004.patch": guarded("pick", pick),
        },
    )
    cli, before = Cli(tmp_path, **yocto.environment), yocto.snapshot()
    words = "--recipe", "tiny-native", "--mirror-dir", yocto.mirrors, "--out", tmp_path / "out"

    done = cli.run("check", *words, "--recipe", "absent", "--json")

    rows = [
        line.split(None, 2)[1:] for line in done.stderr.splitlines() if line.startswith("tiny-")
    ]
    assert [name[9:13] for name, _ in rows] == ["0004", "0003", "0002", "0001"], done
    assert [note.split("  ")[0] for _, note in rows] == [
        "review",
        "review",
        "not rated",
        "equivalent",
    ]
    assert later[:12] in rows[0][1] and "no commit" in rows[2][1]
    results = by_name(done)
    assert results["CVE-2099-0001.patch"]["findings"][0]["commit"] == remark
    assert remark[:12] not in rows[3][1]
    assert results["CVE-2099-0004.patch"]["findings"][0]["commit"] == later
    assert results["absent"]["status"] == "failed" and done.status and yocto.snapshot() == before
    assert cli.in_process("verify", tmp_path / "out").status == 0


@pytest.mark.parametrize("has_quilt", [True, False])
def test_patches_count_together(yocto, tmp_path, monkeypatch, has_quilt):
    """One fix in two patches, and its correction in a third that does not cite it."""
    pick = yocto.fix("pick")
    yocto.change("index > 7", "index < 0 || index > 7", f"Both ends\n\nFixes: {pick[:12]}")
    line, right, _ = guarded("pick", pick)
    carry(
        yocto,
        {
            "CVE-2099-0001-1.patch": (line, right.replace("> 7", "> 9"), pick),
            "CVE-2099-0001-2.patch": ("index > 9", "index > 7", pick),
            "CVE-2099-0002.patch": ("index > 7", "index < 0 || index > 7", ""),
        },
    )
    if not has_quilt:
        monkeypatch.setattr(history, "_quilt_folders", lambda _source: [])
    with running_executor(tmp_path / "state", {"w": yocto.workspace()}) as address:
        words = (
            "check",
            "--executor",
            address,
            "--workspace",
            "w",
            "--recipe",
            "tiny-native",
            "--json",
        )
        done = Cli(tmp_path).in_process(*words, "--cve-id", "CVE-2099-0001")
        named = Cli(tmp_path).in_process(*words, "--cve-id", "CVE-2099-0002", "--fix", "main")
        unknown = Cli(tmp_path).in_process(*words, "--cve-id", "CVE-2099-0009")
    assert done.result["backport"] == "CVE-2099-0001-1.patch CVE-2099-0001-2.patch"
    assert (done.status, done.result["assurance"]) == (0, "equivalent"), done
    assert (named.status, named.result["assurance"]) == (0, "equivalent")
    assert unknown.status == 2 and "no patch of tiny-native names" in unknown.stderr


def test_a_name_that_does_not_resolve_comes_before_more_doubts_of_other_kinds(yocto, tmp_path):
    line, guard = FLAWS["pick"]
    yocto.change("    int value = 0;\n", "    int value = 0;\n    int last = 7;\n")
    bounded = guard.replace("7", "last") + line
    pick, divide = yocto.change(line, bounded), yocto.fix("divide")
    functions = SOURCE[SOURCE.index("int divide") : SOURCE.index("        return 2;")]
    rewritten = functions.replace("/ parts", "% parts").replace("argc < 2", "argc < 3")
    rewritten = rewritten.replace("strlen(text)", "strlen(text) + 1")
    edits = {
        "CVE-2099-0002.patch": (line, bounded, pick),
        "CVE-2099-0001.patch": (functions, rewritten, divide),
    }
    carry(yocto, edits)
    words = "--recipe", "tiny-native", "--mirror-dir", yocto.mirrors, "--out", tmp_path / "out"

    Cli(tmp_path, **yocto.environment).run("check", *words)

    first, second = json.loads((tmp_path / "out/batch.json").read_text())["results"]
    assert first["findings"][0]["code"] == "MISSING_NAME"
    assert len(first["findings"]) < len(second["findings"])
