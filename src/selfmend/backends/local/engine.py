"""A loaded model. Every function here blocks."""

import atexit
import http.client
import json
import os
import secrets
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

import psutil

from selfmend.core.errors import UsageError

Chunk = Mapping[str, Any]

SMALL_BYTES = 4 * 10**9
# Generation can be stopped only between batches of the prompt, and a CPU reads it slowly.
CPU_BATCH_TOKENS = 64
# OpenMP's threads spin 300,000 times before they sleep, on cores that their peers may need.
SPINS = "3000"
READY_POLLS = 300


class Engine:
    """A llama.cpp server with one model. It answers up to `slots` requests in one batch."""

    def __init__(self, path: Path, slots: int = 1) -> None:
        self.small = _weight_bytes(path) < SMALL_BYTES
        self._slots = slots
        self._turn = threading.Semaphore(slots)
        self._closing = False
        key = secrets.token_urlsafe()
        wanted = 8192 if self.small else 32768
        self._server = _start(path, key, wanted, slots)
        self.context_tokens = min(wanted, _granted_context(self._server.listening_address, key))

    def generate(
        self, body: Chunk, on_chunk: Callable[[Chunk], None], abandoned: Callable[[], bool]
    ) -> None:
        """Stream one chat completion, once a slot is free."""

        def receive(chunk: Chunk) -> bool:
            on_chunk(chunk)
            return self._closing or abandoned()

        with self._turn:
            if not (self._closing or abandoned()):
                self._server.handle_chat_completions({**body, "stream": True}, receive)

    def close(self) -> None:
        self._closing = True
        for _ in range(self._slots):
            self._turn.acquire()
        self._server = None
        self._turn.release(self._slots)


class _Engines:
    """Loaded engines by file. The latest stays loaded, with its prompt cache, for the next run."""

    def __init__(self) -> None:
        self._loading = threading.Lock()
        self._in_use: WeakValueDictionary[Path, Engine] = WeakValueDictionary()
        self._latest: Engine | None = None
        # A native thread that calls into a finalised interpreter aborts the process.
        atexit.register(self._close)

    def load(self, path: Path, slots: int = 1) -> Engine:
        with self._loading:
            self._latest = self._in_use.get(path.resolve())
            if self._latest is None:
                self._latest = self._in_use[path.resolve()] = Engine(path, slots)
            return self._latest

    def _close(self) -> None:
        with self._loading:
            for engine in list(self._in_use.values()):
                engine.close()


load_engine = _Engines().load


def _start(path: Path, key: str, context_tokens: int, slots: int) -> Any:
    llama = _import_llama()
    params = llama.CommonParams()
    params.model.path = str(path)
    params.n_ctx, params.n_parallel = context_tokens * slots, slots
    params.kv_unified = slots > 1  # With a cache each, their tokens are seldom computed together.
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = inference_threads()
    kinds = llama.ggml_backend_dev_type
    on_cpu = {kinds.GGML_BACKEND_DEVICE_TYPE_CPU, kinds.GGML_BACKEND_DEVICE_TYPE_ACCEL}
    if all(device["type"] in on_cpu for device in llama.get_device_info()):
        params.n_batch = params.n_ubatch = CPU_BATCH_TOKENS
    params.cache_prompt = True
    params.cache_ram_mib = 512
    params.warmup = False
    params.verbosity = -1
    # The server always opens a port, which any web page could otherwise use.
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [key]
    params.ui = False
    try:
        return llama.Server(params)
    except RuntimeError as error:
        raise UsageError(
            f"llama.cpp could not load {path}: it is damaged, incomplete, of an unknown "
            "architecture or too large for this machine. Replace it or choose another model."
        ) from error


def _import_llama() -> ModuleType:
    # OpenMP reads its settings once, as it loads. Checks and agents must not inherit ours.
    tuned = not {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"} & os.environ.keys()
    if tuned:
        os.environ["GOMP_SPINCOUNT"] = SPINS
    try:
        import xllamacpp
    except ImportError as error:
        raise UsageError(f"llama.cpp does not run here ({error}). Use another agent.") from error
    finally:
        if tuned:
            del os.environ["GOMP_SPINCOUNT"]
    module: ModuleType = xllamacpp
    return module


def _weight_bytes(path: Path) -> int:
    stem, split, _ = path.name.partition("-00001-of-")
    if not split:
        return path.stat().st_size
    parts = (file for file in path.parent.iterdir() if file.name.startswith(f"{stem}-0"))
    return sum(part.stat().st_size for part in parts)


def _granted_context(address: str, key: str) -> int:
    """The server's context size, which is at most what the model was trained with."""
    # On a busy machine, the server may still say that it is loading just after it has loaded.
    for _ in range(READY_POLLS):
        with closing(http.client.HTTPConnection(urlsplit(address).netloc, timeout=60)) as server:
            server.request("GET", "/props", headers={"Authorization": f"Bearer {key}"})
            if (response := server.getresponse()).status == http.client.OK:
                return int(json.load(response)["default_generation_settings"]["n_ctx"])
        time.sleep(0.1)
    raise UsageError(f"llama.cpp loaded the model, but answers {response.status}. Try again.")


def inference_threads() -> int:
    """The cores that inference can use. One thread too many slows it severely."""
    limits = [psutil.cpu_count(logical=False) or psutil.cpu_count(), cpu_quota(Path("/"))]
    if affinity := getattr(psutil.Process(), "cpu_affinity", None):
        limits.append(len(affinity()))
    return min(filter(None, limits), default=1)


def cpu_quota(root: Path) -> int | None:
    """The whole cores that this process's control groups allow, as in `docker run --cpus`."""
    mount = root / "sys/fs/cgroup"
    groups = {mount, mount / "cpu"}
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            group = PurePosixPath(path.lstrip("/"))
            groups.update(mount / controllers / level for level in (group, *group.parents))
    return min(filter(None, map(_quota, groups)), default=None)


def _quota(group: Path) -> int | None:
    version_1 = f"{_read(group / 'cpu.cfs_quota_us')} {_read(group / 'cpu.cfs_period_us')}"
    match (_read(group / "cpu.max") or version_1).split():
        case [quota, period] if quota.isdigit():
            return max(1, int(quota) // int(period))
    return None


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
