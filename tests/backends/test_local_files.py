"""Finding a local model, against a loopback stand-in for the hub."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants, hf_api

from selfmend.backends.local import backend
from selfmend.backends.local.engine import cpu_quota
from selfmend.backends.local.models import DEFAULT, FALLBACK, choose_files, locate
from selfmend.backends.specs import open_backend
from selfmend.core.errors import UsageError
from tests.support.files import write_files

WEIGHTS = b"GGUF" + bytes(5000)


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        names = next((v for k, v in self.server.repositories.items() if k in self.path), None)
        listing = {"id": "a/b", "siblings": [{"rfilename": name} for name in names or ()]}
        data = json.dumps(listing).encode() if self.path.startswith("/api/") else WEIGHTS
        self.send_response(200 if names else 404)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("ETag", hashlib.sha256(data).hexdigest())
        self.send_header("X-Repo-Commit", "a" * 40)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(data)

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.repositories, server.paths = {}, []
        url = f"http://127.0.0.1:{server.server_port}"
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(hf_api.api, "endpoint", url)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setenv("SELFMEND_CACHE", str(tmp_path / "cache"))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_the_default_is_downloaded_with_progress_and_then_needs_no_network(hub, capfd):
    hub.repositories[DEFAULT] = ["README.md", "coder-q8_0.gguf", "coder-q4_k_m.gguf"]
    events = []
    model = locate(None, events.append)
    assert (model.source, model.path.name) == (DEFAULT, "coder-q4_k_m.gguf")
    assert (events[-1].kind, events[-1].done, events[-1].total) == ("download", 5004, 5004)
    hub.paths.clear()
    assert (locate(None, print), hub.paths, capfd.readouterr()) == (model, [], ("", ""))


def test_a_default_that_is_not_served_falls_back_and_says_so(tmp_path):
    write_files(tmp_path, {"cache/models/smollm2-135m-instruct-f16.gguf": WEIGHTS})
    events = []
    assert locate(None, events.append).source == FALLBACK
    assert [(event.kind, FALLBACK in event.text) for event in events] == [("notice", True)]


def test_a_failed_conversion_leaves_no_model_behind(hub, tmp_path):
    hub.repositories[FALLBACK] = ["config.json"]
    with pytest.raises(UsageError, match="Could not convert"):
        locate(FALLBACK, print)
    assert not list((tmp_path / "cache").rglob("*.gguf"))


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ("nobody/nothing", "Cannot get nobody/nothing.*HTTP 404"),
        ("only/safetensors", "has no Q4_K_M GGUF file"),
        ("models/absent.gguf", "No such file"),
        ("~nobody-at-all/a.gguf", "No such file"),
        (".", "Is a directory"),
        ("page.gguf", "not a GGUF file"),
        ("cut.gguf", "damaged, incomplete"),
    ],
)
async def test_a_model_that_cannot_be_used_says_why(hub, tmp_path, monkeypatch, source, fault):
    hub.repositories["only/safetensors"] = ["model.safetensors"]
    monkeypatch.chdir(write_files(tmp_path, {"page.gguf": "<html>", "cut.gguf": b"GGUF\3\0\0\0"}))
    monkeypatch.setenv("SELFMEND_LOCAL_MODEL", source)
    with pytest.raises(UsageError, match=fault):
        await open_backend("local").prepare(print)


async def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(backend, "EXTRA", ["not_installed"])
    with pytest.raises(UsageError, match=r"install .*\[local\]"):
        await open_backend("local").prepare(print)


PARTS = ["m-Q4_K_M-00001-of-00002.gguf", "m-Q4_K_M-00002-of-00002.gguf"]


@pytest.mark.parametrize(
    ("names", "quantisation", "chosen"),
    [
        (PARTS[::-1], None, PARTS),
        (PARTS[:1], None, []),
        ([*PARTS, "m-Q4_K_M.gguf"], None, ["m-Q4_K_M.gguf"]),
        (["mmproj-q4_k_m.gguf", "m-q8_0.gguf"], None, ["m-q8_0.gguf"]),
        (["m-bf16.gguf", "m-f16.gguf"], "F16", ["m-f16.gguf"]),
        (["m-bf16.gguf", "m-f16.gguf"], None, []),
        (["m-q4_k_m.gguf"], "Q8_0", []),
    ],
)
def test_one_whole_model_is_chosen_from_a_repository(names, quantisation, chosen):
    assert choose_files(names, quantisation) == chosen


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, None),
        ({"cpu.max": "max 100000"}, None),
        ({"cpu.max": "50000 100000"}, 1),
        ({"a/cpu.max": "250000 100000", "a/b/cpu.max": "800000 100000"}, 2),
        ({"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
    ],
)
def test_the_tightest_control_group_limits_the_cores(tmp_path, files, cores):
    write_files(tmp_path, {"proc/self/cgroup": "0::/a/b\n"})
    write_files(tmp_path / "sys/fs/cgroup", files)
    assert cpu_quota(tmp_path) == cores
