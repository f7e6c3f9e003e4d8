"""Recognises a job by the fingerprints of format 1, so that its row can be given today's.

Format 1 hashed `repr()`. The fields that each struct then had are frozen here.
"""

import hashlib
import os
import re
from urllib.parse import unquote

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from webfresh.model.job import Job
from webfresh.store.identity import Identity, Traits, checksum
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
_SENSITIVE = re.compile(r"auth(?!or(?!iz))|token|secret|passw|pwd|api[-_]?key|signature|session|^sig$|sid$", re.I)
_PARAMETER = re.compile(r"(?<=[?&;])([^=&;#?]+)=(?!\$\{)([^&;#]+)")


def identity(job: Job, today: Identity) -> Identity:
    request, how, alerts = job.request, job.comparison, job.alerts
    names = sorted(f"${{{name}" for name in {*job.secrets.names(), *_former_secrets(job).names()})
    filters = _fingerprint(
        [(call.name, call.options, call.source) for call in how.filters], request.encoding, how.ignore_lines,
        how.ignore_text, how.ignore_whitespace, how.ignore_order, how.allow_empty, names,
    )  # fmt: skip
    sent = _fingerprint(
        job.url or job.command, request.method, request.headers, request.cookies, request.data, request.no_redirects,
        request.initialization_url, request.client_cert, job.browser,
    )  # fmt: skip
    rest = _repr((job.tags, alerts.notify, alerts.alert_if)) if job.tags or alerts.notify or alerts.alert_if else ""
    traits = Traits(*today.traits.split(","))._replace(filters=filters, request=sent, rest=checksum(rest))
    location = _PARAMETER.sub(
        lambda match: f"{match[1]}=***" if _SENSITIVE.search(match[1]) else match[0], job.location
    )
    return today._replace(location=location, traits=",".join(traits))


def is_same_job(job: Job, former: Identity, found: Identity) -> bool:
    """Bare URLs that differ only in what format 1 masked come in turn, so their requests must tell them apart."""
    asked, stored = (Traits(*each.traits.split(",")).request for each in (former, found))
    return os.path.isabs(job.source) or former.location == job.location or asked == stored


def renew_state(record: Record, former: Identity) -> None:
    """Only what still fits the job is renewed, so that an edit made before the upgrade is seen as one."""
    old, new, state = Traits(*former.traits.split(",")), Traits(*record.traits.split(",")), record.state
    if state.origin.filters == old.filters and not _former_secrets(record.job).pairs:
        state = replace(state, origin=replace(state.origin, filters=new.filters))
    state = replace(
        state,
        request=new.request if state.request == old.request else "",
        definition=record.definition if state.definition == old.filters + old.request else "",
        lacks_frames=record.job.browser is not None,
    )
    record.encoded = msgspec.msgpack.encode(state)


def renew_body(record: Record) -> None:
    """Put back what format 1 took for a secret, or the page would seem to have changed."""
    if (secrets := _former_secrets(record.job)).pairs:
        query = record.database.query
        for (raw,) in query("SELECT raw FROM bodies WHERE job = ? AND raw IS NOT NULL", record.row):
            query("UPDATE bodies SET raw = ? WHERE job = ?", pack(secrets.expand_bytes(unpack(raw))), record.row)
        query("DELETE FROM renderings WHERE job = ?", record.row)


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
        return f"{'Action' if kind == 'Step' else kind}({', '.join(fields)})"
    if isinstance(value, tuple):
        return f"({', '.join(map(_repr, value))}{',' * (len(value) == 1)})"
    return ascii(value)
