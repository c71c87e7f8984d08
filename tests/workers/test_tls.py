import asyncio
import ssl
import subprocess
from contextlib import closing

from tests.support.tools import require


async def pipe(reader, writer):
    with closing(writer):
        while data := await reader.read(2**16):
            writer.write(data)


def self_signed(folder):
    names = ["-subj", "/CN=selfmend", "-addext", "subjectAltName=IP:127.0.0.1"]
    names += ["-addext", "basicConstraints=CA:FALSE", "-keyout", "key.pem", "-out", "cert.pem"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    command = [require("openssl"), "req", "-x509", *key, *names]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "cert.pem", folder / "key.pem"


async def test_a_job_reaches_a_worker_through_mutual_tls(team, temporal, monkeypatch):
    async def forward(reader, writer):
        inward, outward = await asyncio.open_connection("127.0.0.1", temporal.port)
        await asyncio.gather(pipe(reader, outward), pipe(inward, writer), return_exceptions=True)

    certificate, key = self_signed(team.folder)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_cert_chain(certificate, key)
    context.set_alpn_protocols(["h2"])
    with closing(await asyncio.start_server(forward, "127.0.0.1", 0, ssl=context)) as gate:
        monkeypatch.setenv("SELFMEND_TEMPORAL", f"127.0.0.1:{gate.sockets[0].getsockname()[1]}")
        for name, file in {"CA": certificate, "CERT": certificate, "KEY": key}.items():
            monkeypatch.setenv(f"SELFMEND_TEMPORAL_TLS_{name}", str(file))
        team.hire()

        assert (await team.build(team.tasks("a"), team.agent())).status == "success"
