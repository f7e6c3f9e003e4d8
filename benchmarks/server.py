"""nginx on loopback, with TLS on 100 addresses and a trust store of ordinary size."""

import asyncio
import contextlib
import os
import shutil
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import certifi
import trustme


def free_port() -> int:
    with socket.create_server(("127.0.1.1", 0)) as probe:
        return probe.getsockname()[1]


ADDRESSES = [f"127.0.1.{number}" for number in range(1, 101)]
HTTP = free_port()
HTTPS = free_port()
SLEEPER = free_port()

_CONFIG = """
daemon off; master_process off; pid {folder}/nginx.pid;
events {{ worker_connections 4096; }}
http {{
    {temporary}
    log_format short '$uri';
    access_log {folder}/access.log short;
    types {{ text/html html; application/rss+xml xml; application/json json; text/plain txt; }}
    charset utf-8;
    upstream sleeper {{ server 127.0.0.1:{sleeper}; keepalive 200; }}
    server {{
        {listen}
        ssl_certificate {folder}/server.pem; ssl_certificate_key {folder}/server.pem;
        log_not_found off;
        ssl_protocols TLSv1.2 TLSv1.3;
        root {folder}/www;
        location /bare/ {{ alias {folder}/www/; etag off; if_modified_since off; add_header Last-Modified ""; }}
        location = /hook {{ return 204; }}
        location /slow/ {{ alias {folder}/www/; auth_request /wait; }}
        location = /wait {{ proxy_pass http://sleeper; proxy_http_version 1.1; proxy_set_header Connection ""; }}
    }}
}}
"""


class Nginx:
    def __init__(self, folder: Path) -> None:
        self.folder, self.www, self.trust_store = folder, folder / "www", folder / "trust.pem"
        self._edits = 0

    def put(self, name: str, content: str | bytes) -> None:
        """Each edit gets a later date in the past, and so an ETag and a Last-Modified of its own."""
        self._edits += 1
        if isinstance(content, str):
            content = content.encode()
        (self.www / name).write_bytes(content)
        os.utime(self.www / name, (1_600_000_000 + self._edits,) * 2)

    def take_log(self) -> set[str]:
        """The names of the files that were asked for since the last call."""
        log = self.folder / "access.log"
        names = {line.rpartition("/")[2] for line in log.read_text().splitlines()}
        log.write_text("")
        return names


@contextlib.contextmanager
def serving(folder: Path) -> Iterator[Nginx]:
    nginx, authority = Nginx(folder), trustme.CA()
    nginx.www.mkdir()
    authority.issue_cert(*ADDRESSES).private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    nginx.trust_store.write_bytes(Path(certifi.where()).read_bytes() + authority.cert_pem.bytes())
    temporary = (f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    listen = (f"listen {address}:{HTTP}; listen {address}:{HTTPS} ssl;" for address in ADDRESSES)
    config = _CONFIG.format(folder=folder, temporary=" ".join(temporary), listen=" ".join(listen), sleeper=SLEEPER)
    (folder / "nginx.conf").write_text(config)
    threading.Thread(target=asyncio.run, args=(_sleeper(),), daemon=True).start()
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        raise SystemExit("the benchmark needs nginx")
    with subprocess.Popen([program, "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            while process.poll() is None and not _is_listening():
                time.sleep(0.05)
            yield nginx
        finally:
            process.terminate()


def _is_listening() -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((ADDRESSES[-1], HTTPS)) == 0


async def _sleeper() -> None:
    """nginx asks this for leave to answer under /slow/, and is kept waiting for 100 ms."""

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            while await reader.readuntil(b"\r\n\r\n"):
                await asyncio.sleep(0.1)
                writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")
        writer.close()

    await (await asyncio.start_server(answer, "127.0.0.1", SLEEPER, backlog=512)).serve_forever()
