"""A history as plain files: a folder for each job, with its versions, an index, and its figures as CSV."""

import csv
import io
import json
import os
import re
import time
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO, Any

from webfresh.errors import ConfigError, DatabaseError
from webfresh.extract.figures import figure_of
from webfresh.model.state import Version
from webfresh.report.times import iso
from webfresh.store import pages
from webfresh.store.archive import Archive
from webfresh.store.records import Record
from webfresh.util.text import encode, one_line

File = tuple[str, bytes]  # with a relative path
_LONGEST_NAME = 50  # characters of a job's name in its folder's
# A server must not choose an ending that runs or calculates when it is opened.
_ENDINGS = {"html": "html", "json": "json", "xml": "xml", "pdf": "pdf", "png": "png", "jpeg": "jpg", "text/": "txt"}
# Where a spreadsheet would begin a formula: at the start of a cell, and in some languages a semicolon starts one.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[-=+@－＝＋＠])""")


def files(archive: Archive, records: Iterable[Record], *, local_originals: bool = True) -> Iterator[File]:
    """Lazily. The pages of a job with `each` are in folders within its own.

    Without `local_originals`, those of commands and local files are left out.
    """
    index = []
    for record in records:
        own = _folder(archive, record)
        yield from _files_of(record, own, local_originals or record.job.is_remote)
        index.append(_listed(record, own))
        for page in pages.under(record):
            folder = f"{own}/{_folder(archive, page)}"
            yield from _files_of(page, folder, True)
            index.append(_listed(page, folder))
    yield "index.json", _as_json(index)


def write_folder(folder: str, contents: Iterable[File]) -> None:
    """Into a new or empty folder, or over an earlier export."""
    made = set()
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        if os.listdir(folder) and not os.path.exists(os.path.join(folder, ".webfresh-export")):
            raise ConfigError(f"{folder} has other files in it; give a new or empty folder")
        open(os.path.join(folder, ".webfresh-export"), "wb").close()
        for name, data in contents:
            path = os.path.join(folder, name)
            if os.path.dirname(path) not in made:
                made.add(os.path.dirname(path))
                os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "wb") as file:
                file.write(data)
    except OSError as error:
        raise ConfigError(f"{error.filename or folder}: {error.strerror}") from None


def write_zip(file: IO[bytes], contents: Iterable[File]) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle:
        for name, data in contents:
            bundle.writestr(name, data)


def facts(version: Version) -> dict[str, Any]:
    """All but its text and its change, as JSON has them."""
    return {
        "number": version.number,
        "time": iso(version.time),
        "kind": version.kind,
        "value": version.value,
        "url": version.url,
        "status": version.status,
        "content_type": version.content_type,
        "sha256": version.sha256,
        "has_original": version.has_original,
        "is_damaged": version.is_damaged,
    }


def name_of_original(version: Version) -> str:
    kind = (version.content_type or "").partition(";")[0].lower()
    ending = next((ending for part, ending in _ENDINGS.items() if part in kind and "office" not in kind), "bin")
    return f"{_stem(version)}.original.{ending}"


def _stem(version: Version) -> str:
    return f"{version.number:05}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime(version.time))}"


def _folder(archive: Archive, record: Record) -> str:
    name = record.job.name
    if record.parent:
        name = name.removeprefix(f"{record.parent.job.name}: ")
    words = re.sub(r"\W+", "-", re.sub(r"^https?://", "", name))[:_LONGEST_NAME].strip("-")
    return f"{words or 'job'}-{archive.id_of(record)}"


def _listed(record: Record, folder: str) -> dict[str, str]:
    return {"name": record.job.name, "location": record.job.location, "folder": folder}


def _files_of(record: Record, folder: str, with_originals: bool) -> Iterator[File]:
    index = []
    for version in record.all_versions():
        entry = facts(version) | {"summary": version.change and version.change.summary, "text": None, "original": None}
        if version.text or not version.is_damaged:
            entry["text"] = f"{_stem(version)}.txt"
            yield f"{folder}/{entry['text']}", encode(version.text)
        try:
            original = record.original(version.number)
        except DatabaseError:
            original = None
            entry["is_damaged"] = True
        if with_originals and original is not None:
            entry["original"] = name_of_original(version)
            yield f"{folder}/{entry['original']}", original
        index.append(entry)
    minor = [
        {"time": iso(each.time), "lines": [line for hunk in each.change.hunks for line in hunk.lines]}
        for each in record.minor_changes()
    ]
    job = record.job
    about = {"name": job.name, "location": job.location, "versions": index, "minor_changes": minor}
    yield f"{folder}/index.json", _as_json(about)
    if record.has_figures():
        yield f"{folder}/figures.csv", _figures(record)


def _figures(record: Record) -> bytes:
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(("version", "time", "kind", "value", "currency", "text"))
    for version in record.figures():
        figure = figure_of(version.text)
        currency = figure.currency if figure else ""
        writer.writerow(
            (version.number, iso(version.time), version.kind, version.value, _inert(currency), _inert(version.text))
        )
    return encode(table.getvalue())


def _inert(text: str) -> str:
    return _FORMULA.sub(r"\1'", one_line(text))


def _as_json(value: object) -> bytes:
    return encode(json.dumps(value, ensure_ascii=False, indent=1) + "\n")
