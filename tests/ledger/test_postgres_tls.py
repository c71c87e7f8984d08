"""A PostgreSQL server on another machine needs TLS, unless the user says otherwise."""

import pytest
import sqlalchemy as sa

from selfmend import SelfmendError
from selfmend.core.secrets import Redactor
from selfmend.ledger import postgres as module
from selfmend.ledger.ledger import Ledger

SERVICES = "[far]\nhost=db.test\n[near]\nhost=::1\n[strict]\nhost=db.test\nsslmode=verify-full\n"


class NotConnectedError(Exception):
    pass


def sslmode_for(url):
    """The one that the driver would be given. Nothing is contacted."""

    def intercept(_dialect, _record, _arguments, keywords):
        raise NotConnectedError(keywords.get("sslmode"))

    engine = module.engine_for(sa.make_url(f"postgresql://{url}"))
    sa.event.listen(engine, "do_connect", intercept)
    with pytest.raises(NotConnectedError) as raised:
        engine.connect()
    return raised.value.args[0]


@pytest.mark.parametrize(
    ("url", "variables", "sslmode"),
    [
        ("db.test/x", {}, "require"),
        ("localhost.db.test/x", {}, "require"),
        ("/x?host=localhost:1&host=db.test:2", {}, "require"),
        ("localhost/x?host=db.test", {}, "require"),
        ("localhost/x?hostaddr=192.0.2.7", {}, "require"),
        ("/x", {"PGHOST": "db.test"}, "require"),
        ("/x?service=far", {}, "require"),
        ("/x", {"PGSERVICE": "unknown"}, "require"),
        ("db.test/x?sslmode=disable", {}, "disable"),
        ("db.test/x?sslmode=verify-full", {}, "verify-full"),
        ("db.test/x", {"PGSSLMODE": "verify-full"}, None),
        ("db.test/x?sslrootcert=system", {}, None),
        ("/x?service=strict", {}, None),
        ("/x?service=near", {}, None),
        ("localhost/x", {"PGHOST": "db.test"}, None),
        ("[::1]:5432/x", {}, None),
        ("/x?host=/run/postgresql", {}, None),
        ("/x", {}, None),
    ],
)
def test_tls_is_required_beyond_loopback(url, variables, sslmode, tmp_path, monkeypatch):
    (services := tmp_path / "services").write_text(SERVICES)
    for name, value in {"PGSERVICEFILE": str(services), **variables}.items():
        monkeypatch.setenv(name, value)

    assert sslmode_for(url) == sslmode


def test_a_remote_server_without_tls_is_refused_with_the_way_out(postgres, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "is_loopback", lambda _: False)
    monkeypatch.setattr(module, "OPENING_SECONDS", 0)
    url = postgres.new_ledger()

    with pytest.raises(SelfmendError, match="sslmode=disable"):
        Ledger(tmp_path, tmp_path, Redactor({}), url)
    Ledger(tmp_path, tmp_path, Redactor({}), f"{url}&sslmode=disable").close()
