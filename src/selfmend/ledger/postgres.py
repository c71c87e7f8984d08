"""A ledger on a server: it outlasts a restart, and its locks are seen by every machine."""

import configparser
import hashlib
import json
import logging
import os
import re
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypeVar

import psycopg
import sqlalchemy as sa
from psycopg.adapt import Buffer, Loader
from sqlalchemy.exc import DBAPIError, OperationalError

from selfmend.core.hosts import is_loopback
from selfmend.core.text import first_line
from selfmend.ledger.damage import LedgerError
from selfmend.ledger.database import Database, Rows, Work, upsert
from selfmend.ledger.schema import bring_up_to_date
from selfmend.ledger.tables import runs, writers

T = TypeVar("T")
OPENING_SECONDS = 3
PATIENCE_SECONDS = 60
RETRY_SECONDS = 0.5
NO_TLS = "Turn TLS on at the server, or add ?sslmode=disable to the URL to do without it."

_ENCODINGS = ("UTF8", "SQL_ASCII")
"""Those that can hold any text. SQL_ASCII keeps the bytes that it is sent."""
_PASSING = ("08", "40", "57P", "53300", "55P03")
"""How the SQLSTATEs start that another try may mend: a lost connection, a deadlock, a shutdown,
too many connections, and a lock that was not granted in time."""
_ADVICE = {
    "54000": "PostgreSQL indexes about 2,700 bytes at most. Shorten the memory's key, the "
    "artifact's name, the node's path or SELFMEND_PROJECT, whichever is that long.",
    "53100": "Free some disk space on the server.",
    "57014": "Raise the server's statement_timeout for this role.",
    "42501": "Give the role a database or schema that it owns.",
}

# Each side gives the other up within about 15 s, which frees the locks of a machine that vanished.
_CLIENT = {"connect_timeout": 5, "keepalives_idle": 5, "tcp_user_timeout": 15_000}
_SERVER = {
    "tcp_keepalives_idle": 5,
    "tcp_keepalives_interval": 3,
    "tcp_keepalives_count": 3,
    "idle_in_transaction_session_timeout": 10_000,
}
_NOT_FINITE = re.compile(r'("(?:[^"\\]++|\\.)*+")|Infinity|NaN')
_STAND_INS = {"Infinity": "1e999", "NaN": "null"}

log = logging.getLogger("selfmend")


def engine_for(url: sa.URL) -> sa.Engine:
    url = url.set(drivername="postgresql+psycopg")
    defaults = {**_CLIENT, "sslmode": "require"} if _needs_tls(url) else _CLIENT
    unset = {name: value for name, value in defaults.items() if name not in url.query}
    return sa.create_engine(
        url,
        poolclass=sa.NullPool,
        connect_args={**unset, "client_encoding": "UTF8"},
        json_serializer=lambda value: _strict(json.dumps(value)),
        use_native_hstore=False,
    )


def _needs_tls(url: sa.URL) -> bool:
    """Whether it may lead to another machine, and nothing that libpq reads chooses an `sslmode`."""
    _, given = url.get_dialect()().create_connect_args(url)
    names = ("host", "hostaddr", "service", "sslmode", "sslrootcert")
    variables = {name: value for name in names if (value := os.environ.get(f"PG{name.upper()}"))}
    service = given.get("service") or variables.get("service")
    entry = _service_entry(service) if service else {}
    chosen = {**variables, **(entry or {}), **given}
    if "sslmode" in chosen or chosen.get("sslrootcert") == "system":  # That means verify-full.
        return False
    hosts, addresses = (chosen.get(name, "").split(",") for name in ("host", "hostaddr"))
    reached = (address or host for host, address in zip_longest(hosts, addresses, fillvalue=""))
    over_tcp = (one for one in reached if one[:1] not in ("", "/", "@"))
    return entry is None or not all(map(is_loopback, over_tcp))


def _service_entry(name: str) -> Mapping[str, str] | None:
    """A service's section of libpq's files, or `None` if it is not found."""
    own = os.environ.get("PGSERVICEFILE") or Path("~/.pg_service.conf").expanduser()
    system = Path(os.environ.get("PGSYSCONFDIR", "/etc/postgresql-common"), "pg_service.conf")
    for file in (own, system):
        services = configparser.ConfigParser(interpolation=None, strict=False)
        with suppress(configparser.Error, UnicodeError, KeyError):
            services.read(file)
            return services[name]
    return None


class Postgres(Database):
    @property
    def place(self) -> str:
        url = self._engine.url
        return str(sa.URL.create("postgresql", None, None, url.host, url.port, url.database))

    def close(self) -> None:
        self._patience = 0
        if self._written and not self._down_since:
            with suppress(LedgerError):
                self.look(lambda c: c.execute(writers.delete().where(writers.c.id == self._id)))
        self._drop()

    def look(self, work: Work[T]) -> T:
        """Tries again while the server is out of reach, for a bounded time."""
        with self._turn:
            while True:
                try:
                    connection = self._live or self._connect()
                    with connection.begin():
                        result = work(connection)
                except DBAPIError as error:
                    self._wait_out(error)
                else:
                    self._down_since = 0.0
                    return result

    def transact(self, work: Work[T]) -> T:
        """A commit whose answer was lost is not repeated, since its number is stored with it."""
        results: list[T] = []

        def once(connection: sa.Connection) -> T:
            count = upsert(connection, writers).values(id=self._id, number=self._written)
            count = count.on_conflict_do_update(
                index_elements=[writers.c.id],
                set_={"number": count.excluded.number},
                where=writers.c.number < count.excluded.number,
            )
            if connection.scalar(count.returning(writers.c.number)):
                results.append(work(connection))
            return results[-1]

        self._require_encoding()
        with self._turn:
            self._written += 1
            return self.look(once)

    def append(self, rows: Rows) -> None:
        def insert(connection: sa.Connection) -> None:
            for table, batch in rows.items():
                if batch:
                    connection.execute(table.insert(), [_parsed(table, row) for row in batch])

        self.transact(insert)

    @contextmanager
    def holding(self, name: str, *, alone: bool) -> Iterator[None]:
        kind, key = "" if alone else "_shared", _key(name)
        take = sa.select(getattr(sa.func, f"pg_advisory_lock{kind}")(key))
        give_up = sa.select(getattr(sa.func, f"pg_advisory_unlock{kind}")(key))
        self.look(lambda connection: connection.execute(take))
        self._locks.append(take)
        try:
            yield
        finally:
            self._locks.remove(take)
            with suppress(LedgerError):  # A lost connection holds no lock.
                self.look(lambda connection: connection.execute(give_up))

    def is_held(self, name: str) -> bool:
        query = sa.text(
            "SELECT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' "
            "AND classid::bigint << 32 | objid::bigint = :key)"
        )
        return bool(self.look(lambda c: c.scalar(query.bindparams(_key(name)))))

    def scan(self) -> None:
        """The server looks after its own files."""

    def _open(self) -> None:
        self._live: sa.Connection | None = None
        self._locks: list[sa.Executable] = []
        self._id, self._written = secrets.token_hex(8), 0
        self._patience, self._down_since = OPENING_SECONDS, 0.0

        def prepare(connection: sa.Connection) -> None:
            self._encoding = connection.exec_driver_sql("SHOW server_encoding").scalar_one()
            if not sa.inspect(connection).has_table(runs.name):  # One that exists stays readable.
                self._require_encoding()
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_key("tables"))))
            bring_up_to_date(connection, self.place)

        try:
            self.look(prepare)
        except BaseException:
            self._drop()
            raise
        self._patience = PATIENCE_SECONDS

    def _require_encoding(self) -> None:
        if self._encoding not in _ENCODINGS:
            raise LedgerError(
                f"The database at {self.place} is encoded in {self._encoding}, which cannot hold "
                "every prompt and reply. Make one with `createdb -E UTF8 -T template0 --locale C "
                "NEW`, and name it in SELFMEND_DB. `pg_dump OLD | psql NEW` brings a ledger along."
            )

    def _connect(self) -> sa.Connection:
        self._live = connection = self._engine.connect()
        driver = connection.connection.driver_connection
        assert isinstance(driver, psycopg.Connection)
        driver.adapters.register_loader("numeric", _PlainNumbers)
        with connection.begin():
            connection.exec_driver_sql(";".join(f"SET {k} = {v}" for k, v in _SERVER.items()))
            for take in self._locks:
                connection.execute(take)
        return connection

    def _drop(self) -> None:
        if self._live:
            self._live.invalidate()
            self._live.close()
        self._live = None

    def _wait_out(self, error: DBAPIError) -> None:
        reason = first_line(str(error.orig), 300).rpartition("failed: ")[2].rstrip(".")
        # The driver's OperationalError covers permanent errors too, but those have an SQLSTATE.
        state = getattr(error.orig, "sqlstate", None) or ""
        may_pass = state.startswith(_PASSING) if state else isinstance(error, OperationalError)
        if not (may_pass or error.connection_invalidated):
            said = f"The ledger at {self.place} cannot be used: {reason}. {_ADVICE.get(state, '')}"
            raise LedgerError(said.rstrip()) from error
        self._drop()
        if not self._down_since:
            self._down_since = time.monotonic()
            if self._patience > OPENING_SECONDS:
                log.warning("The ledger at %s is not ready (%s). Trying again.", self.place, reason)
        if time.monotonic() - self._down_since >= self._patience:
            advice = NO_TLS if "does not support SSL" in reason else "Check the server and its URL."
            # A login that fails has no SQLSTATE, but the server's own words show that it is there.
            _, answered, reason = reason.rpartition("FATAL:  ")
            fault = "refuses the connection" if answered else "cannot be reached"
            raise LedgerError(f"The ledger at {self.place} {fault}: {reason}. {advice}") from error
        time.sleep(RETRY_SECONDS)


class _PlainNumbers(Loader):
    """A sum is an `int` or a `float`, as on SQLite, and never a `Decimal`."""

    def load(self, data: Buffer) -> Any:
        return json.loads(bytes(data))


def _key(name: str) -> sa.BindParameter[int]:
    digest = hashlib.sha256(f"selfmend {name}".encode()).digest()
    return sa.bindparam("key", int.from_bytes(digest[:7]), type_=sa.BigInteger)


def _strict(text: str) -> str:
    """JSON without the words that Python allows and the standard does not."""
    if "Infinity" not in text and "NaN" not in text:
        return text
    return _NOT_FINITE.sub(lambda found: found[1] or _STAND_INS[found[0]], text)


def _parsed(table: sa.Table, row: Any) -> dict[str, Any]:
    return {
        name: json.loads(value) if isinstance(table.c[name].type, sa.JSON) else value
        for name, value in row.items()
    }
