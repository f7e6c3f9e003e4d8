"""Puts the app together, and serves it from threads of its own."""

import contextlib
import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import urlsplit

import msgspec
import waitress
from flask import Flask, Response, jsonify, request
from waitress import wasyncore
from werkzeug.exceptions import HTTPException

from webfresh.api.samples import NotFound
from webfresh.api.service import Service
from webfresh.config.allowlist import Forbidden
from webfresh.config.editing import Conflict
from webfresh.errors import BusyError, DatabaseError, DeliveryError, WebfreshError
from webfresh.web import (
    access,
    add_pages,
    channel_pages,
    endpoints,
    history_pages,
    job_pages,
    monitoring,
    pages,
    version_pages,
)
from webfresh.web.access import Gate

MAX_REQUEST = 256_000
_STATUSES: dict[type[Exception], int] = {
    NotFound: 404, Forbidden: 403, Conflict: 409, DeliveryError: 502, DatabaseError: 503, BusyError: 503,
    WebfreshError: 422, msgspec.DecodeError: 400, RecursionError: 400, UnicodeError: 400,
}  # fmt: skip

# The system's own table may call a script text/plain, which no browser would run.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".yaml": "application/yaml"}


class _App(Flask):
    """Lives under the path of the public URL, whether or not the proxy in front strips that."""

    public_url: Callable[[], str]

    def wsgi_app(self, environ: dict[str, Any], start_response: Any) -> Any:
        prefix = urlsplit(self.public_url()).path
        path = environ["PATH_INFO"]
        if f"{path}/".startswith(f"{prefix}/"):
            path = path.removeprefix(prefix)
        return super().wsgi_app(environ | {"SCRIPT_NAME": prefix, "PATH_INFO": path or "/"}, start_response)

    def send_static_file(self, filename: str) -> Response:
        response = super().send_static_file(filename)
        response.mimetype = _TYPES[os.path.splitext(filename)[1].lower()]
        return response


def make_app(service: Service, gate: Gate) -> Flask:
    app = _App(__name__)
    app.public_url = gate.public_url
    app.url_map.merge_slashes = False  # its redirect would name the host that the proxy asked for
    app.config.update(MAX_CONTENT_LENGTH=MAX_REQUEST, SERVICE=service)
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.before_request(gate.admit)
    app.after_request(access.protect)
    for module in (pages, history_pages, version_pages, job_pages, add_pages, channel_pages):
        app.register_blueprint(module.routes)
    repeats = pages.Repeats()
    app.view_functions = {name: repeats.once(view) for name, view in app.view_functions.items()}
    app.register_blueprint(endpoints.routes, url_prefix="/api")
    app.register_blueprint(monitoring.routes)
    app.register_error_handler(Exception, _failed)
    return app


def _failed(error: Exception) -> Any:
    status, problems = _explained(error)
    headers = {}
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if access.is_for_the_api():
        return jsonify(errors=problems), status, headers
    return pages.failure(problems, status), status, headers


def _explained(error: Exception) -> tuple[int, list[str]]:
    if isinstance(error, HTTPException):
        return error.code or 500, [error.description or error.name]
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return status, str(error).split("\n")[: pages.MOST_PROBLEMS]
    logging.getLogger("webfresh").debug("%s failed", request.endpoint, exc_info=error)
    return 500, [f"webfresh has a fault ({type(error).__name__}); --verbose shows where"]  # its text may be a secret


@contextlib.contextmanager
def serving(app: Flask, listener: socket.socket) -> Iterator[None]:
    channels: dict[int, Any] = {}
    server: Any = waitress.create_server(
        app, map=channels, sockets=[listener], threads=6, ident="", asyncore_use_poll=True,
        max_request_body_size=MAX_REQUEST, max_request_header_size=32_000,
    )  # fmt: skip
    thread = threading.Thread(target=server.run, name="webfresh-app", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.task_dispatcher.shutdown(timeout=1)
        server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))
        thread.join(2)
