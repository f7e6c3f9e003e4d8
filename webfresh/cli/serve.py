"""`--serve`: a watch, with the app beside it."""

import contextlib
import ipaddress
import os
import re
import socket
import sys
from argparse import Namespace

from webfresh import api
from webfresh.api.service import Service
from webfresh.cli import console, loading
from webfresh.cli.console import Stop
from webfresh.cli.run import load_jobs, start_watch
from webfresh.config import places
from webfresh.config.load import JobList
from webfresh.errors import ConfigError
from webfresh.web import access, server

PORT = 8470


def do_serve(args: Namespace) -> int:
    with Stop().on_signals(is_usual_end=True) as stop:
        return serve(args, stop)


def serve(args: Namespace, stop: Stop, token: str = "") -> int:
    if args.names or args.tags or args.output:
        raise ConfigError("--serve watches whole job files; it takes no JOB, URL or --tags")

    def load() -> JobList:
        if not has_job_file():
            return loading.without_jobs(args, job_file)
        return load_jobs(args)

    def has_job_file() -> bool:
        with contextlib.suppress(ConfigError):
            return bool(places.job_files(args.jobs))
        return len(args.jobs) > 1  # then the error is shown

    def public_url() -> str:
        return service.listed.settings.public_url or ""

    given_token = access.given_token()
    job_file = (*args.jobs, "jobs.yaml")[0]
    if has_job_file():
        job_file = places.job_files(args.jobs)[0]
    host, listener = _listen(args.serve)
    with listener, api.Bench(headless=not args.no_headless) as bench:
        watch, on_result = start_watch(args, stop, load)
        service = Service(watch, loading.editor(args, job_file, restricted=True), bench)
        token = token or given_token or access.stored_token(os.path.join(places.data_folder(), "token"))
        ip, port = listener.getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(ip, host)
        if not (ipaddress.ip_address(ip).is_loopback or public_url().startswith("https:")):
            console.complain("webfresh: others can reach this address, and the app has no TLS; put a proxy in front")
        with server.serving(server.make_app(service, access.Gate(token, host, public_url)), listener):
            link = (public_url() or f"http://{host}:{port}") + "/"
            if token != given_token:  # which its owner knows, and a container's log should not
                link += f"?token={token}"
            print(f"The app is at {link}", file=sys.stderr if args.json else sys.stdout, flush=True)
            for result in watch:
                on_result(result)
    return 0


def _listen(address: str) -> tuple[str, socket.socket]:
    match = re.fullmatch(r"(?:(\[[0-9a-f:.]+\]|[\w.-]+):)?([0-9]{1,5})", address.strip().lower() or str(PORT), re.A)
    if not match or int(match[2]) > 65535:
        raise ConfigError(f"--serve takes a PORT or a HOST:PORT, such as {PORT} or 127.0.0.1:{PORT}")
    host = match[1] or "127.0.0.1"
    port = int(match[2])
    family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
    try:
        return host, socket.create_server((host.strip("[]"), port), family=family)
    except OSError as error:
        cause = error.strerror
        if error.errno and error.errno > 0:  # without the address, which Python adds
            cause = os.strerror(error.errno)
        raise ConfigError(f"cannot listen on {host}:{port}: {cause}; give --serve another address") from None
