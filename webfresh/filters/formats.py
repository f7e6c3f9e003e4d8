"""Filters on bytes: PDF, images and calendars, and digests and encodings."""

import hashlib
import re
import shutil
from base64 import a85encode, b64encode
from typing import Any, Literal

from msgspec.structs import replace

from webfresh.errors import CheckError
from webfresh.extract.documents import pdf
from webfresh.extract.payload import Payload
from webfresh.model.values import Duration, Secret
from webfresh.util import extras, process
from webfresh.util.text import decode

_IMAGE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"II*\0", b"MM\0*", b"BM", b"RIFF")
_UNPRINTABLE_BYTE = re.compile(rb"[^ -~]")


def pdf2text(payload: Payload, password: Secret | None = None, *, physical: bool = True, raw: bool = False) -> str:
    return pdf.plain_text(payload.data, payload.job.max_size, password, is_laid_out=physical and not raw)


def pypdf(
    payload: Payload, password: Secret | None = None, *, extraction_mode: Literal["plain", "layout"] = "plain"
) -> str:
    """`pdf2text` by the name that webchanges also has for it."""
    return pdf2text(payload, password, physical=extraction_mode == "layout")


def ocr(data: bytes, language: str | None = None, *, timeout: Duration = 10) -> str:
    if not shutil.which("tesseract"):
        raise CheckError("tesseract is not installed; run: apt install tesseract-ocr, or brew install tesseract")
    # Given anything but an image, tesseract takes it for a list of files and URLs to read.
    if not data.startswith(_IMAGE_SIGNATURES) or b"\0" not in data[:64]:
        raise CheckError("this is not a PNG, JPEG, GIF, TIFF, BMP or WebP image")
    command = ["tesseract", "stdin", "stdout"]
    if language:
        command += ["-l", language]
    one_thread = {"OMP_THREAD_LIMIT": "1"}  # its threads spin, and crawl when jobs run side by side
    return decode(process.run(command, stdin=data, timeout=timeout, env=one_thread).output()).strip()


def ical2text(payload: Payload) -> str:
    import icalendar

    if isinstance(payload.content, bytes):  # a line may be folded inside a character (RFC 5545, 3.1)
        payload = replace(payload, content=re.sub(rb"\r?\n[ \t]", b"", payload.content))
    text = payload.text
    if "BEGIN:VCALENDAR" not in text[:1000].upper():
        raise CheckError("this is not an iCalendar file")
    if "END:VCALENDAR" not in text[text.upper().rindex("BEGIN:VCALENDAR") :].upper():
        raise CheckError("the calendar is cut short")
    calendars = icalendar.Calendar.from_ical(text, multiple=True)
    return "\n".join(_event_line(event) for calendar in calendars for event in calendar.walk("VEVENT"))


def _event_line(event: Any) -> str:
    times = [_when(event[key]) for key in ("DTSTART", "DTEND") if key in event]
    if "DURATION" in event:
        times.append(f"for {event['DURATION'].dt}")
    details = []
    if str(event.get("STATUS")).upper() == "CANCELLED":
        details.append("cancelled")
    details += (f"at {' '.join(place.split())}" for place in _each(event, "LOCATION") if place.strip())
    details += (f"repeats {rule.to_ical().decode()}" for rule in _each(event, "RRULE"))
    for key, label in (("RDATE", "also"), ("EXDATE", "except")):
        dates = sorted(_when(date) for line in _each(event, key) for date in line.dts)
        if dates:
            details.append(f"{label} {', '.join(dates)}")
    line = f"{' -- '.join(dict.fromkeys(times)) or 'no date'}: {event.get('SUMMARY', '')}"
    if details:
        line += f" ({'; '.join(details)})"
    return line


def _each(event: Any, key: str) -> list[Any]:
    """A property that an event may have once, or on several lines."""
    value = event.get(key, [])
    if isinstance(value, list):
        return value
    return [value]


def _when(moment: Any) -> str:
    if isinstance(moment.dt, tuple):  # a period: its start, and its end or length
        return f"{moment.dt[0]:%Y-%m-%d %H:%M} -- {moment.dt[1]}"
    return f"{moment.dt:%Y-%m-%d %H:%M}"


def sha1sum(data: bytes) -> str:
    return hashlib.sha1(data, usedforsecurity=False).hexdigest()


def sha256sum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def hexdump(data: bytes) -> str:
    rows = (data[start : start + 16] for start in range(0, len(data), 16))
    return "\n".join(f"{row.hex(' '):47}  {_UNPRINTABLE_BYTE.sub(b'.', row).decode()}" for row in rows)


def base64(data: bytes) -> str:
    return b64encode(data).decode()


def ascii85(data: bytes) -> str:
    return a85encode(data).decode()


def _needs_icalendar() -> None:
    if not extras.is_installed("ical"):
        raise ValueError(extras.missing("ical"))


CHECKS = {ical2text: _needs_icalendar}
