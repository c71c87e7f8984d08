"""`--branch` and `--commit`, on real repositories."""

import re

import pytest
from markdown_it import MarkdownIt

from selfmend import Command, Task, UsageError, refine
from selfmend.delivery.commits import Commits
from tests.support.files import write_files
from tests.support.projects import Replies
from tests.support.repositories import commit_all, contents, git
from tests.support.verbs import InProcess

CHECK = "grep -qx right word.txt"
WORDS = "one\ntwo\nwrong\nfour\nfive\nsix\nseven\n"
MEND = "sed -i.old s/wrong/right/ word.txt; rm word.txt.old"
FIXED = WORDS.replace("wrong", "right")


@pytest.fixture
def project(tmp_path):
    folder = commit_all(write_files(tmp_path / "project", {"word.txt": WORDS, "other.txt": "a\n"}))
    git(folder, "config", "user.name", "Owner")
    git(folder, "config", "user.email", "owner@example.com")
    return folder


@pytest.fixture
def selfmend(project):
    return InProcess(project)


@pytest.fixture
def fix(selfmend, scripted):
    def run(*flags, check=CHECK, steps=(MEND,), code=0):
        agent = scripted(*steps)
        return selfmend.json("fix", "--check", check, "--agent", agent.spec, *flags, code=code)

    return run


def rev(folder, name="HEAD"):
    return git(folder, "rev-parse", name).strip()


def hook(project, name, script):
    write_files(project, {f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (project / ".git/hooks" / name).chmod(0o755)


def work_beside_the_fault(project):
    """A staged line right above it, and an unstaged one further down."""
    write_files(project, {"word.txt": WORDS.replace("two", "staged"), "other.txt": "b\n"})
    git(project, "add", ".")
    write_files(project, {"word.txt": WORDS.replace("two", "staged") + "unstaged\n", "new.txt": ""})


def test_a_branch_holds_the_fix_alone_and_leaves_the_checkout_as_it_is(project, selfmend, fix):
    work_beside_the_fault(project)
    hook(project, "pre-commit", "exit 1")
    before = contents(project), (project / ".git/index").read_bytes(), rev(project)

    result = fix("Say the right word, closes #7", "--branch", "fix/word")

    assert (contents(project), (project / ".git/index").read_bytes(), rev(project)) == before
    assert git(project, "diff", "--name-only", "HEAD", "fix/word") == "word.txt\n"
    assert git(project, "show", "fix/word:word.txt") == FIXED
    assert result["base_commit"] == result["commit"]["parent"] == rev(project)
    assert result["commit"]["id"] == rev(project, "fix/word")
    assert not result["applied"]
    assert not result["commit"]["uncommitted"]
    assert any("hooks did not run" in note for note in result["notes"])
    message = git(project, "log", "-1", "--format=%an: %B", "fix/word")
    assert message.startswith("Owner: Say the right word, closes #7\n\n")
    assert CHECK in message

    assert "is deleted" in selfmend("undo", "last").stdout
    assert not git(project, "branch", "--list", "fix/word")
    git(project, "config", "user.name", "Other")
    selfmend("resume", "last", "--branch", "again")
    git(project, "update-ref", "refs/heads/again", "HEAD")
    assert "stays" in selfmend("undo", "last").stdout
    assert git(project, "branch", "--list", "again")


def test_a_commit_leaves_staged_lines_staged_and_undo_restores_all(project, selfmend, fix):
    work_beside_the_fault(project)
    hook(project, "commit-msg", 'echo "Change-Id: 1" >> "$1"')

    def state():
        return contents(project), git(project, "write-tree"), rev(project)

    before = state()

    fix("--commit")

    assert git(project, "show", "HEAD:word.txt") == FIXED
    assert git(project, "show", "HEAD:other.txt") == "a\n"
    assert git(project, "show", ":word.txt") == FIXED.replace("two", "staged")
    assert (project / "word.txt").read_text() == FIXED.replace("two", "staged") + "unstaged\n"
    assert "Change-Id: 1" in git(project, "log", "-1")
    selfmend("undo", "last")
    assert state() == before

    selfmend("apply", "last")
    git(project, "update-ref", "refs/remotes/origin/main", pushed := rev(project))
    assert "stays" in selfmend("undo", "last").stdout
    assert rev(project) == pushed != before[2]
    assert contents(project) == before[0]


def test_it_says_when_the_check_also_needs_uncommitted_work(project, fix):
    write_files(project, {"new.txt": ""})

    result = fix("--branch", "b", check=f"test -e new.txt && {CHECK}")

    assert result["commit"]["uncommitted"] == ["new.txt"]
    assert "also needs work that is not committed, in new.txt" in result["notes"][0]
    assert "new.txt" not in git(project, "ls-tree", "b")


def test_an_uncommitted_test_is_named_and_the_text_says_what_was_fixed(project, selfmend, fix):
    test = "import unittest\nclass T(unittest.TestCase):\n    def test_{}(self):\n        {}\n"
    write_files(project, {"test_old.py": test.format("old", "pass")})
    commit_all(project)
    assertion = "assert 'right' in open('word.txt').read(), '<b>@bob</b> [skip ci]'"
    write_files(project, {"test_new.py": test.format("word", assertion)})

    result = fix("--branch", "b", check="true @a/b && python -m unittest")

    assert "It lacks the tests" in result["notes"][0]
    message = git(project, "log", "-1", "--format=%B", "b")
    assert "What was wrong:" in message
    assert "true @a/b && python" in message
    assert "<b>@ bob</b> (skip ci)" in message
    text = selfmend("show", "--markdown").stdout
    assert "### Tests fixed: 1" in text
    assert "@bob" in text
    assert "@bob" not in re.sub("<code>.*?</code>", "", MarkdownIt().render(text))
    assert "1 call" in text


def test_a_fix_of_uncommitted_lines_waits_until_they_are_committed(project, selfmend, fix):
    write_files(project, {"word.txt": WORDS.replace("wrong", "wrong\nwrong too")})

    held = fix("--branch", "b", code=3)

    assert "no commit can hold it alone" in held["recommendation"]
    assert not git(project, "branch", "--list", "b")
    commit_all(project)
    done = selfmend.json("resume", "last")
    assert (done["commit"]["parent"], done["usage"]["calls"]) == (rev(project), 1)


@pytest.mark.parametrize("script", ["exit 1", "echo b > other.txt; git add other.txt"])
def test_a_hook_that_refuses_or_adds_to_the_commit_stops_it(project, selfmend, fix, script):
    hook(project, "pre-commit", script)
    base = rev(project)

    assert "hook" in fix("--commit", code=3)["recommendation"]
    assert rev(project) == base
    hook(project, "pre-commit", "exit 0")
    selfmend("resume", "last")
    assert git(project, "diff", "--name-only", base, "HEAD") == "word.txt\n"


def test_a_mode_that_git_ignores_is_not_committed(project, fix):
    git(project, "config", "core.fileMode", "false")
    (project / "word.txt").chmod(0o755)

    fix("--branch", "b")

    assert git(project, "ls-tree", "b", "word.txt").startswith("100644")


def test_a_commit_that_cannot_be_signed_is_not_made(project, fix):
    git(project, "config", "commit.gpgSign", "true")
    git(project, "config", "gpg.program", "false")

    assert "sign" in fix("--branch", "b", code=3)["recommendation"]
    assert not git(project, "branch", "--list", "b")


def test_a_subfolder_on_a_detached_head_with_no_identity_and_crlf(tmp_path, scripted, monkeypatch):
    files = {"app/word.txt": WORDS, ".gitattributes": "*.txt text eol=crlf\n"}
    top = commit_all(write_files(tmp_path / "top", files))
    (top / "app/word.txt").unlink()
    git(top, "checkout", "--detach")
    git(top, "checkout", ".")
    monkeypatch.setenv("GIT_AUTHOR_NAME", "")
    agent = scripted(f"{MEND}; echo true > run.sh; chmod +x run.sh")

    result = InProcess(top / "app").json(
        "fix", "Add run.sh", "--check", "grep right word.txt && test -x run.sh",
        "--agent", agent.spec, "--commit",
    )  # fmt: skip

    assert result["commit"]["branch"] == ""
    assert git(top, "show", "HEAD:app/word.txt") == FIXED
    assert git(top, "ls-tree", "HEAD", "app/run.sh").startswith("100755")
    assert git(top, "log", "-1", "--format=%an") == "selfmend\n"
    assert git(top, "status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("prepare", "settings", "why"),
    [
        (lambda p: git(p, "branch", "b"), {"branch": "b"}, "exists"),
        (lambda p: git(p, "branch", "b"), {"branch": "b/c"}, "beside it"),
        (lambda p: None, {"branch": "--force"}, "cannot be the name"),
        (lambda p: None, {"branch": "b", "commit": True}, "Leave one out"),
        (lambda p: (p / ".git").rename(p.parent / "gone"), {"commit": True}, "not part of a git"),
        (lambda p: git(p, "checkout", "--orphan", "new"), {"branch": "b"}, "no commit yet"),
        (lambda p: (p / ".git/MERGE_HEAD").write_text(rev(p)), {"commit": True}, "merge is under"),
    ],
)
def test_what_cannot_be_committed_is_refused_before_any_call(project, prepare, settings, why):
    prepare(project)
    agent = Replies("")

    with pytest.raises(UsageError, match=why):
        refine(Task("", Command(CHECK), dir=project), agent, **settings)
    assert not agent.prompts


@pytest.mark.parametrize("flags", [["--commit"], ["--branch", "b"]])
@pytest.mark.parametrize("moved", [False, True])
def test_a_run_that_dies_at_its_commit_makes_just_one(
    project, selfmend, fix, monkeypatch, flags, moved
):
    move = Commits._move

    async def die(*arguments):
        if moved:
            await move(*arguments)
        raise RuntimeError("killed")

    with monkeypatch.context() as patch:
        patch.setattr(Commits, "_move", die)
        with pytest.raises(RuntimeError, match="killed"):
            fix(*flags)
    result = selfmend.json("resume", "last")

    assert git(project, "rev-list", "--all").split() == [
        result["commit"]["id"],
        result["base_commit"],
    ]
    assert git(project, "status", "--porcelain") == ""


def test_a_task_list_becomes_one_commit(project, selfmend, scripted, tmp_path):
    tasks = tmp_path / "tasks.yaml"
    tasks.write_text(
        f"tasks:\n- {{id: a, description: Mend it, check: {CHECK}}}\n"
        "- {id: b, description: Go on, check: grep -qx more word.txt, needs: [a]}\n"
    )
    agent = scripted(MEND, "echo more >> word.txt")

    selfmend("build", tasks, "--agent", agent.spec, "--branch", "b")

    assert git(project, "show", "b:word.txt") == FIXED + "more\n"
    assert "    a: Mend it\n    b: Go on\n" in git(project, "log", "-1", "--format=%B", "b")
    assert "### Tasks\n\n- a: Mend it\n- b: Go on\n" in selfmend("show", "--markdown").stdout
    assert rev(project, "b^") == rev(project)
    assert git(project, "status", "--porcelain") == ""
    assert "--node" in selfmend("diff", "--attempt", 1, code=2).stderr
    assert "+more" in selfmend("diff", "--attempt", 1, "--node", "b").stdout


def test_any_attempt_can_be_shown_and_applied(project, selfmend, fix):
    fix("--no-apply", steps=("echo first > other.txt", f"echo a > other.txt; {MEND}"))

    assert "+first" in selfmend("diff", "--attempt", 1).stdout
    assert "no attempt 3" in selfmend("diff", "--attempt", 3, code=2).stderr
    assert "--attempt 1 --force" in selfmend("apply", "last", "--attempt", 1, code=1).stderr
    selfmend("apply", "last", "--attempt", 1, "--force")
    assert contents(project) == {"word.txt": WORDS.encode(), "other.txt": b"first\n"}
    assert "You applied attempt 1" in selfmend.json("show")["notes"][0]
    assert "did not pass" in selfmend("resume", "last", "--commit", code=1).stderr
    assert "undo" in selfmend("apply", "last", "--attempt", 2, code=1).stderr
    selfmend("undo", "last")
    selfmend("apply", "last", "--attempt", 2)
    assert contents(project) == {"word.txt": FIXED.encode(), "other.txt": b"a\n"}


def test_a_gain_on_a_metric_is_committed_with_its_figures(project, selfmend, scripted):
    agent = scripted("echo one > word.txt")
    flags = ("--check", "grep -q one word.txt", "--metric", "wc -l < word.txt", "--commit")

    selfmend("optimize", *flags, "--agent", agent.spec, "--max-attempts", 1)

    assert git(project, "show", "HEAD:word.txt") == "one\n"
    message = git(project, "log", "-1", "--format=%B")
    assert "measured afresh" in " ".join(message.split())
    assert "What was wrong" not in message


def test_what_a_plans_step_has_committed_is_not_committed_twice(project, selfmend, scripted):
    plan = project.parent / "plan.py"
    plan.write_text(
        "from selfmend import *\n\ndef plan(ctx):\n    return Phase('all', "
        f"Step('first', Agent('a', 'Mend it', check=Command({CHECK!r})), commit=True), "
        "Agent('b', 'Go on', check=Command('grep -qx b other.txt')))\n"
    )

    selfmend("run", plan, "--agent", scripted(MEND, "echo b > other.txt").spec, "--commit")

    assert git(project, "diff", "--name-only", "HEAD^", "HEAD") == "other.txt\n"
    assert git(project, "status", "--porcelain") == ""


def test_a_secret_in_the_metrics_command_stays_out_of_the_commit(
    project, selfmend, scripted, monkeypatch
):
    monkeypatch.setenv("BENCH_TOKEN", secret := "k7Qp2xVm9LwZ4tRb8NcY")
    metric = f"BENCH_TOKEN={secret} wc -l < word.txt"
    flags = ("--check", "grep -q one word.txt", "--metric", metric, "--commit")

    selfmend(
        "optimize", *flags, "--agent", scripted("echo one > word.txt").spec, "--max-attempts", 1
    )

    message = git(project, "log", "-1", "--format=%B")
    assert "BENCH_TOKEN" in message
    assert secret not in message


def test_a_branch_lacks_the_doubted_pass_of_a_task_that_was_dropped(
    project, selfmend, scripted, tmp_path
):
    tasks, first = tmp_path / "tasks.yaml", f"- {{id: a, description: Mend it, check: {CHECK}}}\n"
    tasks.write_text(f"tasks:\n{first}- {{id: b, description: Go on, check: 'true', needs: [a]}}\n")
    agent = scripted(MEND, "echo unproven > other.txt")
    selfmend("build", tasks, "--agent", agent.spec, "--branch", "b", code=3)
    tasks.write_text(f"tasks:\n{first}")

    selfmend("resume", "last")

    assert git(project, "diff", "--name-only", "HEAD", "b") == "word.txt\n"


def test_no_name_of_a_task_decides_whose_attempt_is_meant(selfmend, scripted, tmp_path):
    tasks = tmp_path / "tasks.yaml"
    tasks.write_text(
        f"tasks:\n- {{id: mend, description: Mend it, check: {CHECK}}}\n"
        "- {id: verify, description: Go on, check: grep -qx b other.txt, needs: [mend]}\n"
    )
    selfmend("build", tasks, "--agent", scripted(MEND, "echo b > other.txt").spec, "--no-apply")

    assert "--node" in selfmend("apply", "last", "--attempt", 1, code=2).stderr
