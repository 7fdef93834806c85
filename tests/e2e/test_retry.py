"""The command that a stopped run proposes."""

import shlex

import pytest

from support.cli import Cli

CVE = "CVE-2099-0001"


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


def version(repo, line, message):
    return repo.commit({"a.js": f"function read(n) {{\n  {line}\n}}\n"}, message)


def retry(cli, result):
    return cli.in_process(*shlex.split(result["retry_command"])[1:])


def tagged(repo):
    return repo.git("log", "--reverse", "--format=%s", f"--grep=^CVE: {CVE}").splitlines()


def test_a_missing_feature_is_not_tagged_as_the_fix(cli, repo):
    base = version(repo, "return old.slice(0, n);", "Start")
    feature = version(repo, "return pool.take(n);", "Use a pool")
    fix = version(repo, "return pool.take(n & 15);", "Bound")
    repo.git("checkout", "-q", "-b", "stable", base)

    result = cli.backport(repo, fix, "--no-rules", "--cve-id", CVE).result
    assert f"--prerequisite {feature}" in result["retry_command"] and result["missing_lines"] == 2
    assert retry(cli, result).status == 0 and tagged(repo) == ["Bound"]


def test_a_commit_that_is_missing_between_two_fixes_goes_between_them(cli, repo):
    base = version(repo, "return old.slice(0, n);", "Start")
    first = version(repo, "return old.slice(0, n & 31);", "Bound")
    version(repo, "return pool.take(n & 31);", "Use a pool")
    second = version(repo, "return pool.take(n & 15);", "Tighten")
    repo.git("checkout", "-q", "-b", "stable", base)

    result = cli.backport(repo, first, "--fix", second, "--no-rules", "--cve-id", CVE).result
    assert retry(cli, result).status == 0 and tagged(repo) == ["Bound", "Tighten"]


def test_a_reversed_series_is_proposed_in_order_with_each_fix_once(cli, repo):
    base = version(repo, "return take(n);", "Start")
    first = version(repo, "return take(n & 31);", "Bound")[:10]
    second = version(repo, "return take(n & 15);", "Tighten")
    repo.git("checkout", "-q", "-b", "stable", base)

    result = cli.backport(repo, second, "--fix", first, "--cve-id", CVE).result
    assert result["fix_order"] == [first, second]
    assert retry(cli, result).status == 0 and tagged(repo) == ["Bound", "Tighten"]


@pytest.mark.parametrize("has_own_code", [False, True])
def test_the_summary_says_what_came_of_the_prerequisites(cli, repo, has_own_code):
    base = version(repo, "return old.slice(0, n);", "Start")
    feature = version(repo, "return pool.take(n);", "Use a pool")
    fix = version(repo, "return pool.take(n & 15);", "Bound")
    repo.git("checkout", "-q", "-b", "stable", base)
    if has_own_code:
        version(repo, "return cache.get(n);", "Use a cache")

    options = "--no-build", "--no-rules", "--with-prerequisites"
    shown = cli.in_process("run", "--repo", repo.path, "--fix", fix, *options).stdout
    assert (f"{feature[:12]} Use a pool (prerequisite)" in shown) != has_own_code
    assert ("no list was found that ends the conflict" in shown) == has_own_code
