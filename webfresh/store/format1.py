"""The part of format 1's migration that needs the jobs: it finds each one's row, and renews its fingerprints.

Format 1 hashed `repr()`. The fields that each struct then had are frozen here.
"""

import hashlib
import os
import re
from collections.abc import Callable
from urllib.parse import unquote

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from webfresh.model.job import Job
from webfresh.store.identity import Identity, Traits, checksum, match
from webfresh.store.records import Record
from webfresh.util.redaction import Secrets
from webfresh.util.text import pack, unpack

_FIELDS = {
    "Browser": "browser wait_until wait_for_selector wait_for_function wait_for_url wait_for_timeout steps init_script"
    " initialization_js evaluate block_elements user_data_dir referer http_credentials switches ignore_default_args"
    " connect_over_cdp",
    "Step": "kind target value optional timeout",
    "SelectorWait": "selector state strict timeout",
    "FunctionWait": "expression arg polling timeout",
    "UrlWait": "url wait_until timeout",
    "Condition": "below above changed_by added removed",
    "Margin": "amount percent",
}
_FORMER_NAMES = {"Step": "Action"}
_SENSITIVE = re.compile(r"auth(?!or(?!iz))|token|secret|passw|pwd|api[-_]?key|signature|session|^sig$|sid$", re.I)
_PARAMETER = re.compile(r"(?<=[?&;])([^=&;#?]+)=(?!\$\{)([^&;#]+)")


def adopt(waiting: list[tuple[Record, Identity]], rows: dict[int, Identity], is_current: Callable[[int], bool]) -> None:
    """Give each of these records its row from format 1, if it has one."""
    formers = [_former_identity(record.job, today) for record, today in waiting]
    for (record, _), former, row in zip(waiting, formers, match(formers, rows, is_current), strict=True):
        if row is not None and _is_same_job(record.job, former, rows[row]):
            record.row = row
            record.encoded = record.database.value("SELECT state FROM jobs WHERE id = ?", row)
            _renew_state(record, former)


def renew_body(record: Record) -> None:
    """Put back what format 1 took for a secret, or the page would seem to have changed."""
    secrets = _former_secrets(record.job)
    if secrets.pairs:
        query = record.database.query
        for (raw,) in query("SELECT raw FROM bodies WHERE job = ? AND raw IS NOT NULL", record.row):
            query("UPDATE bodies SET raw = ? WHERE job = ?", pack(secrets.expand_bytes(unpack(raw))), record.row)
        query("DELETE FROM renderings WHERE job = ?", record.row)


def _former_identity(job: Job, today: Identity) -> Identity:
    request = job.request
    how = job.comparison
    names = sorted(f"${{{name}" for name in {*job.secrets.names(), *_former_secrets(job).names()})
    filters = _fingerprint(
        [(call.name, call.options, call.source) for call in how.filters], request.encoding, how.ignore_lines,
        how.ignore_text, how.ignore_whitespace, how.ignore_order, how.allow_empty, names,
    )  # fmt: skip
    sent = _fingerprint(
        job.url or job.command, request.method, request.headers, request.cookies, request.data, request.no_redirects,
        request.initialization_url, request.client_cert, job.browser,
    )  # fmt: skip
    others = (job.tags, job.alerts.notify, job.alerts.alert_if)
    rest = _repr(others) if any(others) else ""
    traits = Traits(*today.traits.split(","))._replace(filters=filters, request=sent, rest=checksum(rest))
    return today._replace(location=_PARAMETER.sub(_masked, job.location), traits=",".join(traits))


def _masked(parameter: re.Match[str]) -> str:
    if _SENSITIVE.search(parameter[1]):
        return f"{parameter[1]}=***"
    return parameter[0]


def _is_same_job(job: Job, former: Identity, found: Identity) -> bool:
    """Bare URLs that differ only in what format 1 masked come in turn, so their requests must tell them apart."""
    asked, stored = (Traits(*each.traits.split(",")).request for each in (former, found))
    return os.path.isabs(job.source) or former.location == job.location or asked == stored


def _renew_state(record: Record, former: Identity) -> None:
    """Only what still fits the job is renewed, so that an edit made before the upgrade is seen as one."""
    old = Traits(*former.traits.split(","))
    before = record.state
    state = replace(before, request="", definition="", lacks_frames=record.job.browser is not None)
    if before.origin.filters == old.filters and not _former_secrets(record.job).pairs:
        state = replace(state, origin=replace(state.origin, filters=record.filter_fingerprint))
    if before.request == old.request:
        state = replace(state, request=record.request_fingerprint)
    if before.definition == old.filters + old.request:
        state = replace(state, definition=record.definition)
    record.encoded = msgspec.msgpack.encode(state)


def _former_secrets(job: Job) -> Secrets:
    request = job.request
    fields = [(name, unquote(value)) for name, value in _PARAMETER.findall(f"{job.url}#?{request.data or ''}")]
    fields += [*request.cookies.items(), *request.headers.items()]
    return Secrets.of(
        (name, value) for name, value in fields if _SENSITIVE.search(name) and job.secrets.redact(value) == value
    )


def _fingerprint(*parts: object) -> str:
    return hashlib.blake2b(_repr(parts).encode(), digest_size=8).hexdigest()


def _repr(value: object) -> str:
    if isinstance(value, Struct):
        kind = type(value).__name__
        fields = (f"{name}={_repr(getattr(value, name))}" for name in _FIELDS.get(kind, "").split())
        return f"{_FORMER_NAMES.get(kind, kind)}({', '.join(fields)})"
    if isinstance(value, tuple):
        return f"({', '.join(map(_repr, value))}{',' * (len(value) == 1)})"
    return ascii(value)
