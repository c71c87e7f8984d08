"""Real PostgreSQL and Temporal servers on loopback, each with a data folder of its own."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg

from tests.support.tools import require

ROOT = Path(__file__).parents[2]


class Server:
    stop_signal = signal.SIGKILL

    def __init__(self, folder):
        self.folder = folder
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self.options = {"env": {"HOME": str(folder), "PATH": os.defpath}, "cwd": folder}
        self.process = None

    @classmethod
    @contextmanager
    def running(cls, **options):
        with tempfile.TemporaryDirectory(prefix="selfmend-server-") as folder:
            server = cls(Path(folder), **options)
            try:
                server.start()
                yield server
            finally:
                server.stop()

    def start(self):
        log, deadline = self.folder / "log", time.monotonic() + 120
        with log.open("a") as output:
            self.process = subprocess.Popen(
                self.command, stdout=output, stderr=output, **self.options
            )
        while not self.is_ready():
            assert self.process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)

    def stop(self):
        """As abruptly as the server allows."""
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def stalled(self):
        """Its connections stay open, and nothing is answered."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


class Postgres(Server):
    stop_signal = signal.SIGQUIT

    def __init__(self, folder, *, fsync=False):
        super().__init__(folder)
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = require(debian[-1] if debian else "initdb")
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(folder, "postgres")
            self.options["user"] = "postgres"
        making = [initdb, "--no-sync", "-A", "trust", "-U", "selfmend", "-E", "UTF8", "data"]
        subprocess.run(making, check=True, capture_output=True, **self.options)
        self.command = [initdb.with_name("postgres"), "-D", "data", "-h", "127.0.0.1", "-k", ""]
        self.command += ["-p", str(self.port), *([] if fsync else ["-F"])]
        self._url = f"postgresql://selfmend@{self.address}/postgres"

    def is_ready(self):
        try:
            self.execute("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True

    def execute(self, sql):
        with psycopg.connect(self._url, autocommit=True) as connection:
            connection.execute(sql)

    def new_ledger(self):
        """The URL of an empty schema, which is far quicker to make than a database."""
        schema = f"ledger_{secrets.token_hex(4)}"
        self.execute(f"CREATE SCHEMA {schema}")
        return f"{self._url}?options=-csearch_path={schema}"


class Temporal(Server):
    def __init__(self, folder):
        super().__init__(folder)
        program = require(Path(shutil.which("temporal") or ROOT / ".tools/temporal/bin/temporal"))
        self.command = [program, "server", "start-dev", "--headless", "--ip", "127.0.0.1"]
        self.command += ["--port", str(self.port), "--db-filename", "state.db"]

    def is_ready(self):
        """Its port opens before it knows its namespace."""
        asking = ["task-queue", "describe", "--task-queue", "any", "--address", self.address]
        asked = subprocess.run([self.command[0], *asking], capture_output=True, **self.options)
        return asked.returncode == 0
