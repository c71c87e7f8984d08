"""The release example, with the terminal, the JSON and the dashboard held to the files."""

import re
import shutil
import tarfile
from pathlib import Path

from tests.support.dashboard import text_of
from tests.support.projects import eventually
from tests.support.verbs import InProcess

EXAMPLE = Path(__file__).parents[2] / "examples/release"
AGENT = r"""
prompt=$(cat)
case "$SELFMEND_ROLE $prompt" in
analyze*) ;;
rewrite*"Use mkdir."*) sed -i 's/f"tar -cf/f"mkdir -p dist \&\& tar -cf/' plan.py ;;
rewrite*) sed -i 's/f"tar -cf/f"install -d dist \&\& tar -cf/' plan.py ;;
*"Change no file"*)
    echo stray >> slug.py
    grep -q '__all__' slug.py && echo '[]' || echo '["Nothing says what is public."]' ;;
*"Mend slug.py: Nothing"*)
    if rm "$1/hang" 2> /dev/null; then sleep 600; fi
    printf '\n\n__all__ = ["slug"]\n' >> slug.py ;;
*) printf 'def slug(title):\n    return "-".join(title.lower().split())\n' > slug.py ;;
esac
"""
EDITS = {"implement": '"-".join', "polish[1]/mend": "__all__"}
MARKS = {"done": "✓", "unchecked": "✓", "pending": "·", "waiting": "?", "failed": "✗"}
MARKS |= {"interrupted": "‖", "orphaned": "-"}


def agreed(folder, client, status):
    """The run's JSON, once all three views have been compared with each other and the files."""
    selfmend = InProcess(folder)
    run, terminal = selfmend.json("show", "last"), selfmend("show", "last").stdout
    url, code = f"/runs/{run['run_id']}", (folder / "slug.py").read_text()
    page, nodes = text_of(client.get(url)), run["nodes"]

    assert run["status"] == client.get(f"/api{url}").json()["status"] == status
    assert f"\n{status}  run {run['run_id']}" in terminal
    assert re.findall(r'<li [^>]*data-status="(\w+)"', page) == [one["status"] for one in nodes]
    lines = terminal.splitlines()[1 : len(nodes) + 1]
    assert [line.split()[:2] for line in lines] == [
        [MARKS[one["status"]], one["path"].rpartition("/")[2]] for one in nodes
    ]

    written = {path for path, edit in EDITS.items() if edit in code}
    assert {one["path"] for one in nodes if one["applied"]} == written
    assert {one["path"] for one in nodes if one["status"] in ("done", "unchecked")} >= written
    assert page.count("edits applied") == len(written)
    assert run["applied"] == bool(written) == ("The change is applied" in terminal)
    patch = selfmend("diff", "last").stdout
    assert {path for path, edit in EDITS.items() if edit in patch} == written
    assert "stray" not in code

    for question in run["questions"]:
        assert question["question"] in terminal
        assert question["question"] in page
    assert page.count(f'action="{url}/answer"') == len(run["questions"])
    for rewrite in run["rewrites"]:
        assert f"Rewrite {rewrite['id']}: {rewrite['status']}" in terminal
        is_open = rewrite["status"] == "proposed"
        assert (f"selfmend approve {rewrite['id']}" in terminal) == is_open
        assert (f"/{rewrite['id']}/approve" in page) == is_open
    mended = 'f"tar -cf' not in (folder / "plan.py").read_text()
    assert any(one["status"] == "verified" for one in run["rewrites"]) == mended
    return run


def test_a_release_survives_two_rewrites_a_rewind_and_a_kill(folder, client):
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    plan, published, selfmend = folder / "plan.py", folder / "published.txt", InProcess(folder)
    sound = plan.read_text().replace(
        "python3 -m unittest", "cat s*.py | grep -q split"
    )  # It is quick.
    plan.write_text(sound.replace("mkdir -p dist && ", ""))
    (script := folder.parent / "agent.sh").write_text(AGENT)
    flags = ("--agent", f"cmd:sh {script} {folder.parent}", "--sandbox", "off")

    selfmend("run", "plan.py", "--input", "version=1.0", *flags, code=3)
    (first,) = agreed(folder, client, "human_needed")["rewrites"]
    selfmend("reject", first["id"], "--reason", "Use mkdir.")
    agreed(folder, client, "human_needed")

    selfmend("resume", "last", code=3)
    selfmend("approve", selfmend.json("show", "last")["rewrites"][-1]["id"])
    agreed(folder, client, "human_needed")
    selfmend("resume", "last", code=3)
    assert not published.exists()
    selfmend("answer", "last", "go", "yes")
    agreed(folder, client, "success")
    assert plan.read_text() == sound

    (hang := folder.parent / "hang").touch()
    with selfmend.start("resume", "last", "--from", "polish") as rewinding:
        eventually(lambda: not hang.exists() or rewinding.poll() is not None)
        rewinding.kill()
    assert "__all__" not in (folder / "slug.py").read_text()
    agreed(folder, client, "crashed")

    selfmend("resume", "last", code=3)
    assert agreed(folder, client, "human_needed")["questions"][0]["node"] == "go"
    selfmend("answer", "last", "go", "yes", code=3)
    assert len(published.read_text().splitlines()) == 1
    selfmend("answer", "last", "publish", "retry")
    run = agreed(folder, client, "success")

    assert len(published.read_text().splitlines()) == 2
    assert [one["node"] for one in run["history"]].count("implement") == 1
    with tarfile.open(folder / "dist/slug-1.0.tar") as archive:
        assert archive.extractfile("slug.py").read() == (folder / "slug.py").read_bytes()
