"""A watch's versions, as the history of its job."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from webfresh.compare.diff.summary import described
from webfresh.compare.diff.unified import hunks
from webfresh.compat.changedetection import TOOL
from webfresh.compat.changedetection.datastore import Files, Unreadable, Watch
from webfresh.extract.figures import figure_of
from webfresh.model.changes import Change
from webfresh.model.state import NewVersion, Origin, Snapshot, State
from webfresh.store.journal import add_history
from webfresh.store.records import Record
from webfresh.util.text import decode, digest, encode, pack

_RESTOCK = re.compile(r"In Stock: (True|False|None) - Price: ?([0-9.]*)\s*")
_STOCK = {"True": "InStock", "False": "OutOfStock", "None": ""}


def newest_text(files: Files, watch: Watch) -> str:
    return next((text for _, text in _newest_first(files, watch, [])), "")


def import_history(files: Files, watch: Watch, record: Record, keep: int, losses: list[str]) -> int:
    """Returns the number of versions. The first check filters the newest body again, and takes that as the baseline."""
    job = record.job
    texts = []
    for time, text in _newest_first(files, watch, losses):
        texts.append((time, job.secrets.redact(text)))
        if len(texts) == keep:
            break
    if not texts:
        return 0
    versions: list[tuple[float, NewVersion]] = []
    before: str | None = None
    for time, text in reversed(texts):
        if text == before:
            continue
        value, currency = _price(watch, text)
        snapshot = Snapshot(digest(encode(text)), pack(encode(text)), value)
        change = None
        if before is not None:
            change = described(_change(watch, before, text), before, text, job)
        versions.append((time, NewVersion("imported", snapshot, change)))
        before = text
    state = State(
        digest=snapshot.digest,
        imported_from=TOOL,
        lacks_frames=job.browser is not None,
        value=value,
        currency=currency,
        limits=job.limits,
        changed=time,
    )
    body = _body(files, watch, time, losses)
    packed = None
    if body:
        # It was stored as UTF-8, whatever it says of itself.
        state = replace(state, origin=Origin(digest(body), "text/html; charset=utf-8", job.secrets.redact(job.url)))
        packed = pack(job.secrets.redact_bytes(body))
    elif not watch.follows_all_lines:  # its last version is no whole text, and so no baseline
        state = replace(state, digest="")
    add_history(record, versions, state, packed)
    return len(versions)


def _price(watch: Watch, text: str) -> tuple[float | None, str]:
    if watch.processor == "restock_diff":
        figure = figure_of(text)
        if figure:
            return figure.value, figure.currency
    return None, ""


def _change(watch: Watch, before: str, text: str) -> Change:
    if watch.follows_all_lines:
        return Change(hunks(before, text))
    # Its versions hold only the lines that differed.
    if watch.filter_text_added or watch.filter_text_replaced:
        return Change(hunks("", text))
    return Change(hunks(text, ""))


def _body(files: Files, watch: Watch, time: int, losses: list[str]) -> bytes | None:
    if watch.format == "pdf":  # it was stored as HTML
        return None
    try:
        return files.read(watch.uuid, f"{time}.html.br")
    except Unreadable as error:
        losses.append(f"its last page, in {error}")
        return None


def _newest_first(files: Files, watch: Watch, losses: list[str]) -> Iterator[tuple[int, str]]:
    if watch.processor not in ("text_json_diff", "restock_diff"):
        return
    for time, path in sorted(_index(files, watch, losses).items(), reverse=True):
        name = re.split(r"[/\\]", path)[-1].removesuffix(".br")  # old versions wrote whole paths
        try:
            data = files.read(watch.uuid, f"{name}.br") or files.read(watch.uuid, name)
        except Unreadable as error:
            losses.append(f"the version in {error}")
            continue
        if data is None:  # it has been trimmed
            continue
        text = decode(data, encoding="utf-8").replace("\r\n", "\n")
        if watch.processor != "restock_diff":
            yield time, text
            continue
        match = _RESTOCK.fullmatch(text)
        if match:  # other lines are from a time when it had another processor
            price = match[2].removesuffix(".0")
            if price:
                price = f"{price} {watch.restock.get('currency', '')}".strip()
            yield time, "\n".join(filter(None, (price, _STOCK[match[1]])))


def _index(files: Files, watch: Watch, losses: list[str]) -> dict[int, str]:
    entries = list(watch.history.items())
    for name in ("history.txt", f"history-{watch.processor}.txt"):
        try:
            lines = decode(files.read(watch.uuid, name) or b"").splitlines()
            entries += (line.strip().partition(",")[::2] for line in lines)
        except Unreadable as error:
            losses.append(f"the versions in {error}")
    return {int(time): path for time, path in entries if path and re.fullmatch(r"[0-9]{1,10}", time)}
