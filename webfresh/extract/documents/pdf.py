"""A PDF as Markdown, which anydoc makes, or as the lines of its pages, which PDFium reads.

anydoc takes no password, refuses a whole file for one page that is mostly a picture, and may drop or garble words.
PDFium reads what is thus left.
"""

import hashlib
import io
import re
import threading
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from webfresh.errors import CheckError, NothingMatched
from webfresh.util.text import human_size

if TYPE_CHECKING:
    from pypdfium2 import PdfDocument, PdfPage

_MARGIN = 1024  # bytes before the header or after the end mark, which readers put up with
_STREAM = re.compile(rb"(?<!end)stream\r?\n")
_IMAGE = re.compile(rb"/Subtype\s*/Image")
_MOST_LAYERS = 4  # of compression
_WORD = re.compile(r"[^\W\d_]+|\d+")
_NOT_LETTERS = re.compile(r"[\W\d_]+")
_NOT_WORDS = re.compile(r"[\W_]+")
_PAGE_NUMBER = re.compile(r"\W*\d+(?:\s*[/|–-]\s*\d+)?\W*")
_HYPHEN = "\x02"  # PDFium's mark for one that ends a line
_WORD_OR_PART = re.compile(rf"[^\s\0{_HYPHEN}]+{_HYPHEN}?")
_SAME_LINE = 4  # points
_LITTLE_TEXT = 300  # characters, such as the stamp on a scanned page
_LONG_WORD = re.compile(r"[^\W\d_]{4,}")
_MOST_GARBLED = 0.02  # of the different words; two readers always divide a few otherwise
_FEWEST_GARBLED = 4
_COLUMN = 5  # points that a character stands for in a page's layout
_WIDEST_LINE = 500  # characters up to which a line is padded
_PDFIUM = threading.Lock()  # it is not thread-safe


class _Run(NamedTuple):
    left: float
    middle: float
    text: str


def is_pdf(data: bytes) -> bool:
    head = data[:_MARGIN].lstrip()
    return head.startswith(b"%PDF-") or (b"%PDF-" in head and data[-_MARGIN:].rstrip().endswith(b"%%EOF"))


def markdown(data: bytes, limit: int) -> tuple[str, list[str]]:
    """The Markdown, and the page numbers and running heads. Pages that are pictures come last."""
    with _opened(data, limit) as document:
        pages = [_text(page) for page in document]
        numbers = list(range(len(pages)))
        converted, refused = _converted(data, numbers)
        if not converted and len(refused) < len(pages):
            converted, _ = _converted(_only(document, [each for each in numbers if each not in refused]), [])
        if not converted or _is_garbled(converted, "\n".join(pages[each] for each in set(numbers) - set(refused))):
            converted = ""
            refused = numbers
        parts = [converted]
        for number in refused:
            parts.append(pages[number])
            if len(pages[number]) < _LITTLE_TEXT:
                parts.append(_pictures(document[number], number))
    text = "\n".join(parts)
    if not text.strip():
        raise NothingMatched("the PDF's pages are blank")
    single, recurring = _left_out("\n".join(pages), text)
    return "\n".join([text, *single]), recurring


def plain_text(data: bytes, limit: int, password: str | None, is_laid_out: bool) -> str:
    read = _text
    if is_laid_out:
        read = _laid_out
    with _opened(data, limit, password) as document:
        text = "\n".join(read(page) for page in document)
    if not text.strip():
        raise NothingMatched("the PDF has no text, and may be a scan; the content filter compares its pictures")
    return text


@contextmanager
def _opened(data: bytes, limit: int, password: str | None = None) -> Iterator["PdfDocument"]:
    import pypdfium2

    if b"%PDF" not in data[:_MARGIN]:
        raise CheckError("this is not a PDF file")
    if b"%%EOF" not in data:
        raise CheckError("the PDF is cut short")
    _refuse_bomb(data, limit)
    with _PDFIUM:
        try:
            with pypdfium2.PdfDocument(data, password) as document:
                yield document
        except pypdfium2.PdfiumError as error:
            if error.err_code != pypdfium2.raw.FPDF_ERR_PASSWORD:
                raise CheckError("the PDF is damaged") from None
            if password:
                raise CheckError("the password does not open this PDF") from None
            raise CheckError("the PDF is encrypted; give its password to the pdf2text filter") from None


def _refuse_bomb(data: bytes, limit: int) -> None:
    """Both readers unpack a stream whole, unless it is a picture. The worker's limits catch rarer packings."""
    room = limit
    done = 0
    for stream in _STREAM.finditer(data):
        if stream.start() < done:
            continue
        is_image = _IMAGE.search(data, done, stream.start())
        done = data.find(b"endstream", stream.end())
        if done < 0:
            done = len(data)
        if is_image:
            continue
        packed = data[stream.end() : done]
        with suppress(zlib.error):
            for _ in range(_MOST_LAYERS):
                packed = zlib.decompressobj().decompress(packed, room + 1)
                room -= len(packed)
                if room < 0:
                    raise CheckError(f"the unpacked file is larger than max_size ({human_size(limit)})")


def _converted(data: bytes, numbers: list[int]) -> tuple[str, list[int]]:
    """anydoc's Markdown, or else which of the pages it refuses."""
    import anydoc

    try:
        return anydoc.to_markdown_bytes(data, "pdf", ocr="reject"), []
    except anydoc.NeedsOcrError as error:
        return "", [each for each in numbers if each + 1 in error.pages]
    except anydoc.ConvertError:
        return "", numbers


def _only(document: "PdfDocument", numbers: list[int]) -> bytes:
    file = io.BytesIO()
    with document.new() as part:
        part.import_pages(document, numbers)
        part.save(file)
    return file.getvalue()


def _text(page: "PdfPage") -> str:
    text: str = page.get_textpage().get_text_bounded()
    page.close()
    return "\n".join(line.rstrip() for line in text.replace(_HYPHEN, "-\n").splitlines())


def _laid_out(page: "PdfPage") -> str:
    """Each run of words on the line and at the column where it stands."""
    if page.get_rotation():
        return _text(page)
    runs = _runs(page)
    rows: list[list[_Run]] = []
    for run in sorted(runs, key=lambda run: -run.middle):
        if rows and (rows[-1][0].middle - run.middle < _SAME_LINE or rows[-1][-1].middle - run.middle < 1):
            rows[-1].append(run)
        else:
            rows.append([run])
    margin = min((run.left for run in runs), default=0)
    lines = []
    for row in rows:
        line = ""
        for run in sorted(row):
            column = min(round((run.left - margin) / _COLUMN), _WIDEST_LINE)
            line = f"{line.ljust(column)}{run.text}  "
        lines.append(line.rstrip())
    return "\n".join(lines)


def _runs(page: "PdfPage") -> list[_Run]:
    """The page's lines, divided at wide gaps."""
    from pypdfium2.raw import FPDFText_GetUnicode

    text_page = page.get_textpage()
    text = "".join(chr(FPDFText_GetUnicode(text_page.raw, at)) for at in range(text_page.count_chars()))
    runs: list[_Run] = []
    end = float("inf")
    for match in _WORD_OR_PART.finditer(text):
        word = match[0].replace(_HYPHEN, "-").encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        left, bottom, _, top = text_page.get_charbox(match.start(), loose=True)
        middle = (bottom + top) / 2
        if abs(left - end) < top - bottom and abs(runs[-1].middle - middle) < _SAME_LINE:
            runs[-1] = runs[-1]._replace(text=f"{runs[-1].text} {word}")
        else:
            runs.append(_Run(left, middle, word))
        end = text_page.get_charbox(match.end() - 1, loose=True)[2]
    page.close()
    return runs


def _pictures(page: "PdfPage", number: int) -> str:
    """A line that stands for what a page shows besides text. Saving the file again does not change it."""
    import pypdfium2

    digest = hashlib.sha256()
    objects = list(page.get_objects())
    images = [each for each in objects if isinstance(each, pypdfium2.PdfImage)]
    for image in images:
        digest.update(image.get_data())
    if not images:
        if all(each.type == pypdfium2.raw.FPDF_PAGEOBJ_TEXT for each in objects):
            return ""
        digest.update(page.render(scale=1000 / max(page.get_size()), grayscale=True).buffer)
    return f"Page {number + 1} is a picture, and is compared by its bytes: {digest.hexdigest()[:16]}"


def _is_garbled(converted: str, whole: str) -> bool:
    """anydoc drops the ligatures of some fonts, and reverses Hebrew and Arabic."""
    words = set(_LONG_WORD.findall(whole))
    unseen = words - set(_LONG_WORD.findall(converted))
    letters = _NOT_LETTERS.sub("", converted)
    garbled = [word for word in unseen if word not in letters]
    return len(garbled) >= max(_FEWEST_GARBLED, _MOST_GARBLED * len(words))


def _left_out(whole: str, kept: str) -> tuple[list[str], list[str]]:
    """The lines that anydoc dropped or cut: those that stand once, and page numbers and running heads."""
    missing = Counter(_WORD.findall(whole)) - Counter(_WORD.findall(kept))
    lines = [line for line in whole.split("\n") if any(word in missing for word in _WORD.findall(line))]
    dropped = [line for line in lines if all(word in missing for word in _WORD.findall(line))]
    counts = Counter(_NOT_LETTERS.sub("", line) for line in dropped)
    del counts[""]
    recurring = [line for line in dropped if _PAGE_NUMBER.fullmatch(line) or counts[_NOT_LETTERS.sub("", line)] > 1]

    joined = _NOT_WORDS.sub("", kept)  # it may only have divided the words otherwise
    lost = {word for word in missing if word not in joined}
    is_recurring = set(recurring)
    single = []
    for line in dict.fromkeys(lines):
        words = _WORD.findall(line)
        is_cut = all(word in missing for word in words) or not lost.isdisjoint(words)
        if is_cut and line not in is_recurring and _NOT_WORDS.sub("", line) not in joined:
            single.append(line)
    return single, list(dict.fromkeys(recurring))
