"""Puts the app together, and serves it from threads of its own."""

import contextlib
import logging
import socket
import threading
from collections.abc import Iterator
from typing import Any

import msgspec
import waitress
from flask import Flask, jsonify, request
from waitress import wasyncore
from werkzeug.exceptions import HTTPException

from webfresh.api.samples import NotFound
from webfresh.api.service import Service
from webfresh.config.allowlist import Forbidden
from webfresh.config.editing import Conflict
from webfresh.errors import BusyError, DatabaseError, DeliveryError, WebfreshError
from webfresh.web import access, endpoints, pages
from webfresh.web.access import Gate

MAX_REQUEST = 256_000
_STATUSES: dict[type[Exception], int] = {
    NotFound: 404, Forbidden: 403, Conflict: 409, DeliveryError: 502, DatabaseError: 503, BusyError: 503,
    WebfreshError: 422, msgspec.DecodeError: 400, RecursionError: 400, UnicodeError: 400,
}  # fmt: skip


def make_app(service: Service, gate: Gate) -> Flask:
    app = Flask(__name__)
    app.config.update(MAX_CONTENT_LENGTH=MAX_REQUEST, SERVICE=service)
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.before_request(gate.admit)
    app.after_request(access.protect)
    app.register_blueprint(pages.routes)
    app.register_blueprint(endpoints.routes, url_prefix="/api")
    app.register_error_handler(Exception, _failed)
    return app


def _failed(error: Exception) -> Any:
    if isinstance(error, HTTPException):
        status, problems = error.code or 500, [error.description or error.name]
    elif status := next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 0):
        problems = str(error).split("\n")[:20]
    else:  # its message may hold a secret
        status, problems = 500, [f"webfresh has a fault ({type(error).__name__}); --verbose shows where"]
        logging.getLogger("webfresh").debug("%s failed", request.endpoint, exc_info=error)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if request.path.startswith("/api/"):
        return jsonify(errors=problems), status, headers
    return pages.failure(problems, status), status, headers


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
