"""A body that is no web page, as Markdown. It is known by its bytes, since servers often name another type."""

import io
import re
import zipfile
from typing import Literal
from urllib.parse import urlsplit

from webfresh.errors import CheckError, NothingMatched
from webfresh.extract.documents import pdf, sheets
from webfresh.extract.payload import Payload
from webfresh.model.content import Part, Text, by_hash
from webfresh.util.text import digest, human_size

Kind = Literal["pdf", "office", "csv", "binary"]
BY_BYTES = "A file with no text, compared by its bytes: "

_ZIP = b"PK\x03\x04"
_OFFICE_SIGNATURES = (_ZIP, b"\xd0\xcf\x11\xe0", b"{\\rtf")  # the second is that of .doc, .xls and encrypted files
_CSV_TYPE = re.compile("csv|(?:comma|tab)-separated")
_MARKUP = re.compile(r"\s*[<{\[]")
_HEAD = 20_000  # characters that show whether a text is a table
_LARGE_BOOK = 10_000_000  # bytes of XML. anydoc takes 40 times that in memory, and refuses what is much larger.

# Word numbers its bookmarks anew at each save. Underlining is guessed from lines near the text.
_NOT_TEXT = re.compile(r'<a (?:id|name)="[^"]*"></a>|</?u>')
_INTERNAL_LINK = re.compile(r"\[((?:[^\[\]\\\n]|\\.)*+)\]\(#[^()\s]*\)")
_MONTH = r"[^\W\d]{3,9}\.?"
_DATE = rf"\d{{1,4}}[./-]\d\d?[./-]\d{{1,4}}|\d\d?\.? {_MONTH} \d{{4}}|{_MONTH} \d\d?, \d{{4}}"
_STAMP = re.compile(
    r" ?\b(?:(?:Printed|Generated|Exported|Downloaded|Last saved|Print date|Gedruckt|Imprimé|Impreso)"
    rf"(?: on| at| am| le| el)?:? (?:{_DATE})(?:(?:,| at| um)? \d\d?:\d\d(?::\d\d)?(?: ?[APap][Mm])?)?"
    r"|(?:Page|Seite|Página|Pagina) \d+ (?:of|von|sur|de|di|van) \d+)\b"
)


def kind_of(payload: Payload) -> Kind | None:
    """None for a page or a plain text, and for what a filter has given as text."""
    data = payload.content
    if isinstance(data, str):
        return None
    if pdf.is_pdf(data):
        return "pdf"
    if data.startswith(_OFFICE_SIGNATURES):
        return "office"
    if payload.is_binary and not _MARKUP.match(data[:100].decode("latin-1")):
        return "binary"
    if _is_csv(payload):
        return "csv"
    return None


def read(payload: Payload, kind: Kind) -> Text:
    limit = payload.job.max_size
    if kind == "binary":
        return _by_bytes(payload.data)
    if kind == "csv":
        return Text(sheets.from_csv(payload.text))
    if kind == "pdf":
        return _without_boilerplate(*pdf.markdown(payload.data, limit))
    markdown = _office(payload.data, limit)
    if markdown is None:
        return _by_bytes(payload.data)
    if not markdown.strip():
        raise NothingMatched("the document has no text; a job without filters compares its bytes")
    return _without_boilerplate(markdown, [])


def _is_csv(payload: Payload) -> bool:
    if _MARKUP.match(payload.data[:100].decode("utf-8-sig", "ignore")):  # so that no page is decoded twice
        return False
    head = payload.text[:_HEAD]
    if _MARKUP.match(head) or not head.strip():
        return False
    if _CSV_TYPE.search(payload.content_type.lower()) or urlsplit(payload.url).path.lower().endswith((".csv", ".tsv")):
        return True
    return "</" not in head and sheets.is_table(head)


def _by_bytes(data: bytes) -> Text:
    return Text(BY_BYTES + by_hash(len(data), digest(data)))


def _office(data: bytes, limit: int) -> str | None:
    """None for an archive that is no document."""
    import anydoc

    xml_size = 0
    if data.startswith(_ZIP):
        xml_size = _checked_xml_size(data, limit)
    format = anydoc.format_from_bytes(data)
    if format is None and data.startswith(_ZIP):
        if b"xl\\workbook.xml" in data:  # some exporters write Windows paths, which only calamine puts up with
            return sheets.from_workbook(data)
        return None
    if format in ("xlsx", "ods") and xml_size > _LARGE_BOOK:
        return sheets.from_workbook(data)
    try:
        return anydoc.to_markdown_bytes(data, format or "docx", ocr="reject")
    except anydoc.EncryptedError:
        raise CheckError("the document is encrypted; a job without filters compares its bytes") from None
    except anydoc.ResourceLimitError as error:
        raise CheckError(f"the document is too large to read: {error}") from None
    except anydoc.ConvertError as error:
        raise CheckError(f"the document is damaged: {error}") from None


def _checked_xml_size(data: bytes, limit: int) -> int:
    """By the archive's own account. One that lies meets anydoc's limits, or the worker's."""
    try:
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise CheckError("the document is damaged or cut short") from None
    if sum(each.file_size for each in members) > limit:
        raise CheckError(f"the unpacked file is larger than max_size ({human_size(limit)})")
    return sum(each.file_size for each in members if each.filename.endswith(".xml"))


def _without_boilerplate(markdown: str, aside: list[str]) -> Text:
    """Page numbers and dates of printing are set aside. In a table's row, such a date is data."""
    lines = []
    for line in _INTERNAL_LINK.sub(r"\1", _NOT_TEXT.sub("", markdown)).split("\n"):
        if not line.startswith("|"):
            aside += (stamp.strip() for stamp in _STAMP.findall(line))
            line = _STAMP.sub("", line)
        if line.strip("#* "):
            lines.append(line.rstrip())
    if not lines:
        return Text("\n".join(aside))
    return Text("\n".join(lines), (Part("printing", "\n".join(aside)),))
