import pytest

from tests.compatibility.departures import unannounced

SURFACE = """\
# Python
Shell(name, command, *, timeout=None)
Task(description, check)
  to_dict()

# Verbs
gc
  --days N
show RUN
  --days N

# Settings
experts = 1

# Routes
GET /api/runs kind, limit
"""
LOSSES = [
    ("Task(description, check)\n  to_dict()\n", "", "Task"),
    ("  to_dict()\n", "", "Task to_dict"),
    ("timeout=None", "seconds=None", "Shell timeout"),
    ("timeout=None", "timeout=60", "Shell timeout"),
    ("gc\n  --days N\n", "gc\n", "gc --days"),
    ("experts = 1", "experts = 2", "experts"),
    ("kind, limit", "kind", "GET /api/runs limit"),
]


@pytest.mark.parametrize(("old", "new", "lost"), LOSSES)
def test_a_name_may_leave_only_with_an_upgrade_step(old, new, lost):
    after = SURFACE.replace(old, new)

    assert unannounced(SURFACE, after, "### Upgrading\n\n- Use `other`.\n") == [lost]
    for heading in ("### Upgrading", "### Upgrading\n\n#### Runs"):
        assert unannounced(SURFACE, after, f"{heading}\n\n- Do without `{lost}`.\n") == []


@pytest.mark.parametrize(
    "changelog",
    [
        "### New\n\n- `gc --days` is quicker.\n\n### Upgrading\n\n- Nothing.\n",
        "### Upgrading\n\n- `gc` is gone.\n- `show --days` is gone.\n",
        "### Upgrading\n\n- Nothing.\n\n## 0.1.1\n\n### Upgrading\n\n- `gc --days` takes a time.\n",
    ],
    ids=["not a step", "steps for other names", "a step of an earlier release"],
)
def test_a_mention_elsewhere_is_no_upgrade_step(changelog):
    after = SURFACE.replace("gc\n  --days N\n", "gc\n")

    assert unannounced(SURFACE, after, changelog) == ["gc --days"]


def test_additions_need_no_step():
    after = SURFACE.replace("None)", "None, folder='')").replace("gc\n", "gc [RUN]\n  --all\n")

    assert unannounced(SURFACE, after.replace("limit", "limit, q"), "") == []
