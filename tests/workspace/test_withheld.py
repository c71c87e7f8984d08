"""Only checks have the user's ignored credentials, and no copy has what a holdout left behind."""

import shutil

import pytest

from selfmend.workspace import withheld
from selfmend.workspace.withheld import Hidden, credentials, secrets_in
from tests.support.copies import as_agent, as_check, copy_of
from tests.support.files import write_files
from tests.support.repositories import commit_all, git

SECRET = "Qm4zz81Lw0pXv7TrB2"
KEY = f"-----BEGIN PRIVATE KEY-----\n{SECRET}\n-----END PRIVATE KEY-----\n"
CREDENTIALS = {
    "tls/server.pem": KEY,
    "a/b/c/d/e/.npmrc": f"//registry.example/:_authToken={SECRET}",
    "infra/prod.tfstate.backup": f'{{"outputs": {{"db": {{"value": "{SECRET}"}}}}}}',
    "infra/secrets/database": SECRET,
    "notes.txt": f"The old one:\n{KEY}",
    "local.yml": f"db:\n  password: {SECRET}\n",
    "wide.ini": f"[api]\r\ntoken = {SECRET}\r\n".encode("utf-16"),
    "site.xml": f"<server><password>{SECRET}</password></server>",
    "conf/local_settings.py": f'API_KEY = "{SECRET}"\n',
    "conf/__pycache__/local_settings.cpython-311.pyc": f"\0{SECRET}",
    "node_modules/private/.npmrc": f"_auth={SECRET}",
}
GENERATED = {
    "_version.py": 'VERSION = "1.2.dev4+g9f8e7d6c5b"\n',
    "gen/secrets.py": "def token(): ...\n",
    "gen/lexer.js": 'const token = "IDENTIFIER";\npassword: "Enter your password",\n',
    "gen/manifest.json": '{"key": "9f8e7d6c5b4a39281706", "password": "${DB_PASSWORD}"}',
    "node_modules/certs/ca.pem": "-----BEGIN CERTIFICATE-----\nMIIB0123456789abcdef\n",
}


def ignoring(root, files):
    commit_all(write_files(root, {"tracked": ""}))
    return write_files(root, {**files, ".git/info/exclude": "*\n"})


async def test_an_agent_has_ignored_code_and_no_ignored_credentials(
    project, root, sandbox, overlays
):
    ignoring(root, CREDENTIALS | GENERATED)
    async with copy_of(project, sandbox) as copy:
        await as_check(copy, f"ls {' '.join(CREDENTIALS)}")
    async with copy_of(project, sandbox, agent=True) as copy:
        seen = await as_agent(copy, "find . -name .git -prune -o -type f -print")
    assert {name[2:] for name in seen.split()} == {"tracked", *GENERATED}


async def test_no_link_leads_an_agent_to_credentials(project, root, tmp_path, unconfined, overlays):
    write_files(tmp_path, {"vault/login": KEY, "corpus/words": "plain"})
    ignoring(root, {"out/blob": SECRET, "out/tls/a.pem": KEY})
    links = {"out/file": tmp_path / "vault/login", "out/folder": tmp_path / "vault"}
    links |= {"out/own": root / "out/tls", "id.key": "out/blob", "corpus": tmp_path / "corpus"}
    for name, target in (links | {"out/loop": "loop", "out/up": ".."}).items():
        (root / name).symlink_to(target)
    async with copy_of(project, unconfined, agent=True) as copy:
        assert await as_agent(copy, f"grep -Rsl {SECRET} .; cat corpus/words") == "plain"


async def test_setup_does_not_bring_credentials_back(project, root, unconfined, overlays):
    ignoring(root, {"out/a.pem": KEY})
    async with copy_of(project, unconfined, agent=True, setup="touch out/built") as copy:
        assert await as_agent(copy, "ls out") == "built"


async def test_a_key_that_was_once_committed_is_not_in_the_agents_history(
    project, root, unconfined
):
    commit_all(write_files(root, {"a.pem": KEY}))
    git(root, "rm", "-q", "--cached", "a.pem")
    commit_all(write_files(root, {".gitignore": "*.pem"}))
    async with copy_of(project, unconfined, agent=True) as copy:
        assert SECRET not in await as_agent(copy, "git log -p --all")


async def test_allow_gives_the_agent_a_key_that_it_names(project, root, unconfined):
    ignoring(root, {"dev.pem": KEY, "prod.pem": KEY})
    project.allow = ["dev.pem"]
    async with copy_of(project, unconfined, agent=True) as copy:
        assert await as_agent(copy, "ls *.pem") == "dev.pem"


def test_a_folder_too_large_to_search_is_withheld_whole(project, root, monkeypatch):
    monkeypatch.setattr(withheld, "MAX_READ", 1)
    ignoring(root, {"big/a": "", "big/b": "", "small/a": ""})
    assert credentials(project.inventory()) == ["big"]


@pytest.mark.parametrize("name", [name for name in CREDENTIALS if not name.endswith(".pyc")])
def test_the_secret_in_a_file_of_credentials_is_known_for_redaction(project, root, name):
    ignoring(root, {name: CREDENTIALS[name]})
    assert SECRET in dict(secrets_in(project.inventory(), project.store)).values()


async def test_what_was_built_from_hidden_tests_is_withheld(project, root, unconfined, overlays):
    built = ["out/__pycache__/test_x.cpython-311.pyc", "out/lib/test_x.py", ".tox/py/hid/test_x.py"]
    kept = ["out/lib/test_xy.py", ".tox/py/other/test_x.py"]
    ignoring(root, dict.fromkeys(built + kept, ""))
    for kind in ("zip", "gztar"):
        shutil.make_archive(root / "dist/package", kind, root / "out")
    hidden = Hidden(("hid",), ("test_x", "hid/test_x"))
    async with copy_of(project, unconfined, hidden=hidden) as copy:
        assert (await as_check(copy, "find out .tox dist -type f")).split() == kept
