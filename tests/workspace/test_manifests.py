"""Which edits change a project's dependencies, and which command installs them."""

import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend.workspace.installers import install_command
from selfmend.workspace.manifests import changed_manifests, dependencies
from selfmend.workspace.store import EMPTY, Store
from tests.support.files import write_files
from tests.support.repositories import git

# In each file, 1.5 is a dependency's version, and 0.1 is anything else.
SAMPLES = {
    "pyproject.toml": '[project]\nversion = "0.1"\ndependencies = ["a>=1.5"]\n'
    "[tool.ruff]\nx = 0.1\n",
    "poetry/pyproject.toml": '[tool.poetry]\nversion = "0.1"\n'
    '[tool.poetry.group.dev.dependencies]\na = { version = "^1.5" }\n',
    "setup.py": 'ALL = []\nALL.append("a==1.5")\nsetup(version="0.1", install_requires=ALL)\n',
    "setup.cfg": "[metadata]\nversion = 0.1\n[options]\ninstall_requires =\n  a==1.5\n",
    "requirements.txt": "# As of 0.1\na==1.5 \\\n  --hash=sha256:0.1\n",
    "tests/requirements/base.txt": "a==1.5  # 0.1\n",
    "Pipfile": '[packages]\na = "==1.5"\n[scripts]\ngo = "run 0.1"\n',
    "environment.yml": "name: v0.1\ndependencies:\n  - a=1.5\n",
    "package.json": '{"version": "0.1", "scripts": {"a": "0.1"}, "devDependencies": {"a": "^1.5"}}',
    "Cargo.toml": '[package]\nversion = "0.1"\n[target."cfg(unix)".dependencies]\na = "1.5"\n',
    "go.mod": "module m\n\ngo 0.1\n\nrequire (\n\texample.com/a v1.5.0 // 0.1\n)\n",
    "Gemfile": "# 0.1\ngem 'a', '~> 1.5'\n",
    "composer.json": '{"version": "0.1", "require": {"a/a": "1.5"}}',
    "pom.xml": '<project xmlns="urn:pom"><version>0.1</version><properties><a>1.5</a></properties>'
    "<dependencies><dependency><version>${a}</version></dependency></dependencies></project>",
    "build.gradle": "version = '0.1'\ndependencies {\n  implementation 'g:a:1.5'\n}\n",
    "uv.lock": '[[package]]\nname = "me"\nversion = "0.1"\nsource = { editable = "." }\n'
    '[[package]]\nname = "a"\nversion = "1.5"\nsource = { registry = "mirror-0.1" }\n',
    "Cargo.lock": '[[package]]\nname = "me"\nversion = "0.1"\n'
    '[[package]]\nname = "a"\nversion = "1.5"\nsource = "registry"\n',
    "package-lock.json": '{"version": "0.1", "packages": {"": {"version": "0.1"}, '
    '"lib": {"version": "0.1"}, "node_modules/a": {"version": "1.5"}}}',
    "pnpm-lock.yaml": "lockfileVersion: '0.1'\npackages:\n  a@1.5.0: {}\n",
    "yarn.lock": '# 0.1\na@^1:\n  version "1.5.0"\n',
    "Gemfile.lock": "PATH\n  specs:\n    me (0.1)\n\nGEM\n  specs:\n    a (1.5)\n",
}
PROJECT = '[project]\nname = "me"\ndependencies = [{}]\n'


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


def snapshot(store, files):
    encoded = {
        path: data.encode() if isinstance(data, str) else data for path, data in files.items()
    }
    return store.write(EMPTY, encoded)


def differ(store, path, old, new):
    return changed_manifests(store, snapshot(store, {path: old}), snapshot(store, {path: new}))


@pytest.mark.parametrize("path", SAMPLES)
def test_a_new_version_of_a_dependency_counts_and_no_other_edit_does(store, path):
    text = SAMPLES[path]

    assert differ(store, path, text, text.replace("1.5", "2.5")) == [path]
    assert differ(store, path, text, text.replace("0.1", "0.2")) == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("path", SAMPLES)
def test_a_file_saved_on_windows_has_the_same_dependencies(store, path, encoding):
    text = SAMPLES[path].replace("\n", "\r\n")

    assert differ(store, path, SAMPLES[path], text.encode(encoding)) == []
    assert differ(store, path, text.encode(encoding), text.replace("1.5", "2").encode(encoding))


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("requirements.txt", "A_b[x,y]>=1,<2\nc\n", "c\n\na-b [y, x] < 2, >= 1\n"),
        ("Cargo.toml", '[dependencies]\na = "1"\n', '[dependencies.a]\nversion = "1"\n'),
        ("go.mod", "require a.io/a v1.0.0\n", "require (\n\ta.io/a v1.0.0\n)\n"),
        ("uv.lock", None, SAMPLES["uv.lock"]),
        ("go.sum", "", "a.io/a v1.0.0 h1:abc=\n"),
        ("package.json", None, '{"type": "module"}'),
        ("tests/fixtures/package.json", None, SAMPLES["package.json"]),
        ("tests/sample_app/requirements.txt", "a==1", "a==2"),
        ("docs/requirements.txt", "It must be quick.\n", "It must be very quick.\n"),
        ("pyproject.toml", PROJECT.format('"a>=1.0" "b"'), PROJECT.format('"a>=1.0", "b"')),
        ("package.json", '{"dependencies": {"a": "^1.0",}}', '{"dependencies": {"a": "^1.0"}}'),
    ],
)
def test_what_installs_nothing_new_is_no_change(store, path, old, new):
    assert differ(store, path, old, new) == []


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("requirements-dev.txt", None, "a\n"),
        ("requirements.txt", "a\nb\n", "a\n"),
        ("requirements.txt", "git+https://example.com/a@v1", "git+https://example.com/a@v2"),
        ("tests/requirements.txt", "a==1", "a==2"),
        ("Cargo.toml", '[dependencies]\na = "1"', '[dependencies.a]\nversion="1"\nfeatures=["x"]'),
        ("pyproject.toml", PROJECT.format('"a>=1.0" "b"'), PROJECT.format('"a>=2.0", "b"')),
        ("pyproject.toml", PROJECT.format('"a" "b"'), PROJECT.format('"a", "b", "c"')),
        ("pyproject.toml", PROJECT.format('"a==1"'), PROJECT.format('"a==2')),
    ],
)
def test_what_asks_for_something_else_is_a_change(store, path, old, new):
    assert differ(store, path, old, new) == [path]


_JSON = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: (
        st.lists(inner)
        | st.dictionaries(
            st.sampled_from(["version", "packages", "dependencies", "name", ""]), inner
        )
    ),
)


@given(st.text() | _JSON.map(json.dumps), st.integers(0, 200))
def test_any_text_is_read_or_called_broken(noise, cut):
    for path, sample in SAMPLES.items():
        for text in (noise, sample[:cut] + noise + sample[cut:]):
            assert all(isinstance(one.value, str) for one in dependencies(path, text) or ())


@given(st.lists(st.from_regex(r"[a-z]{1,8}(==[1-9])?", fullmatch=True)), st.data())
def test_the_order_of_requirements_does_not_matter(lines, data):
    found = dependencies("requirements.txt", "\n".join(lines))

    assert len(found) == len(set(lines))
    assert found == dependencies("requirements.txt", "\n".join(data.draw(st.permutations(lines))))


class Files:
    """A store's stand-in, whose snapshots are dictionaries and may reach above the project."""

    def files(self, snapshot):
        return list(snapshot)

    def read(self, snapshot, path):
        return snapshot.get(path, "").encode()


WORKSPACES = '{"workspaces": ["packages/*"]}'


@pytest.mark.parametrize(
    ("path", "others", "command"),
    [
        ("pyproject.toml", {"uv.lock": ""}, "uv sync --inexact"),
        ("pyproject.toml", {"poetry.lock": ""}, "poetry lock && poetry install"),
        ("pyproject.toml", {"pdm.lock": ""}, "pdm install"),
        ("pyproject.toml", {}, ".venv/bin/python -m pip install -e ."),
        ("a b/requirements.txt", {}, ".venv/bin/python -m pip install -r 'a b/requirements.txt'"),
        ("Pipfile.lock", {}, "pipenv install --dev"),
        ("package.json", {"yarn.lock": "", ".yarnrc.yml": ""}, "yarn install --no-immutable"),
        ("package.json", {"bun.lock": ""}, "bun install"),
        ("web/package.json", {"package.json": "{}", "yarn.lock": ""}, "(cd web && npm install)"),
        ("packages/a/package.json", {"package.json": WORKSPACES, "yarn.lock": ""}, "yarn install"),
        (
            "package.json",
            {"../../pnpm-workspace.yaml": "", "../../pnpm-lock.yaml": ""},
            "(cd ../.. && pnpm install --no-frozen-lockfile)",
        ),
        (
            "pyproject.toml",
            {"../pyproject.toml": "[tool.uv.workspace]", "../uv.lock": ""},
            "(cd .. && uv sync --inexact --all-packages)",
        ),
        ("../core/Cargo.toml", {}, "(cd ../core && cargo fetch)"),
        ("go.mod", {}, "go mod download"),
        ("core/pom.xml", {"pom.xml": "", "mvnw": ""}, "./mvnw dependency:go-offline"),
        ("app/build.gradle", {"settings.gradle": ""}, "gradle dependencies"),
        ("mix.lock", {}, None),
    ],
)
def test_the_installer_is_the_projects_own_in_the_right_folder(tmp_path, path, others, command):
    git(tmp_path, "init", "-q")
    venv = {".venv/pyvenv.cfg": "", ".venv/bin/pip": ""}
    root = write_files(tmp_path / "packages/a", venv | others)
    files = {path: ""} | {name: text for name, text in others.items() if name[:3] != "../"}

    assert install_command(Files(), files, files, [path], root) == command


def test_a_changed_extra_is_installed(tmp_path):
    old = {"pyproject.toml": '[project.optional-dependencies]\ntest = ["a"]\ndocs = ["b"]'}
    new = {"pyproject.toml": old["pyproject.toml"].replace('"a"', '"a>2"')}

    assert install_command(Files(), old, new, [*new], tmp_path).endswith("-e '.[test]'")


def test_the_command_for_a_new_manifest_also_runs_where_that_is_absent(tmp_path):
    command = install_command(Files(), {}, {"web/package.json": ""}, ["web/package.json"], tmp_path)

    assert "npm install" in command
    assert subprocess.run(command, shell=True, cwd=tmp_path, check=False).returncode == 0
