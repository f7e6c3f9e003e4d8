import io
import zipfile
import zlib
from pathlib import Path

import pypdf
import pytest
import yaml
from pypdf.generic import DictionaryObject, NameObject, NumberObject, StreamObject

from tests.conftest import changes, filtered
from webfresh import filters
from webfresh.errors import CheckError
from webfresh.extract.documents import reading

PROSE = [f"The members of the society shall keep their {each} in good order." for each in ("plots", "paths", "sheds")]
WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
ODF = "urn:oasis:names:tc:opendocument:xmlns"


def named(**fields):
    kinds = {str: NameObject, int: NumberObject}
    return {NameObject(f"/{key}"): kinds.get(type(value), lambda x: x)(value) for key, value in fields.items()}


def shown(*lines, x=72, y=700):
    return f"BT /F 11 Tf {x} {y} Td {' 0 -30 Td '.join(f'({line}) Tj' for line in lines)} ET "


def pdf(*pages, password=None, saved="1"):
    """A page is its drawing commands, or else the grey pixels of a scan."""
    writer = pypdf.PdfWriter()
    for source in pages:
        page = writer.add_blank_page(612, 792)
        font = DictionaryObject(named(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica"))
        resources = named(Font=DictionaryObject(named(F=font)))
        if isinstance(source, bytes):
            scan = StreamObject()
            scan.set_data(source)
            scan.update(named(Subtype="/Image", Width=2, Height=2, ColorSpace="/DeviceGray", BitsPerComponent=8))
            resources = named(XObject=DictionaryObject(named(I=writer._add_object(scan))))
            source = "612 0 0 792 0 0 cm /I Do"
        content = StreamObject()
        content.set_data(source.encode())
        page.replace_contents(content)
        page[NameObject("/Resources")] = DictionaryObject(resources)
    writer.add_metadata({"/ModDate": saved})
    if password:
        writer.encrypt(password)
    file = io.BytesIO()
    writer.write(file)
    return file.getvalue()


def archive(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, data in parts.items():
            zipped.writestr(name, data)
    return file.getvalue()


def paragraph(text):
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


def docx(rent, saved="1"):
    rows = [("Plot", "Rent"), ("Small", rent)]
    table = "".join(f"<w:tr>{''.join(f'<w:tc>{paragraph(each)}</w:tc>' for each in row)}</w:tr>" for row in rows)
    contents = f'<w:p><w:hyperlink w:anchor="_Toc{saved}"><w:r><w:t>See the rents</w:t></w:r></w:hyperlink></w:p>'
    heading = f'<w:p><w:bookmarkStart w:id="0" w:name="_Toc{saved}"/><w:r><w:t>Rents</w:t></w:r></w:p>'
    body = f'<w:document xmlns:w="{WORD}"><w:body>{contents}{heading}<w:tbl>{table}</w:tbl></w:body></w:document>'
    return archive({"word/document.xml": body, "docProps/core.xml": f"<saved>{saved}</saved>"})


def ods(rent):
    cell = '<table:table-cell office:value-type="{0}" office:value="{1}"><text:p>{1}</text:p></table:table-cell>'
    row = f"<table:table-row>{cell.format('string', 'Small')}{cell.format('float', rent)}</table:table-row>".replace(' office:value="Small"', "")  # fmt: skip
    sheet = f'<office:spreadsheet><table:table table:name="Rents">{row}</table:table></office:spreadsheet>'
    names = " ".join(f'xmlns:{name}="{ODF}:{name}:1.0"' for name in ("office", "table", "text"))
    xml = f"<office:document-content {names}><office:body>{sheet}</office:body></office:document-content>"
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return archive({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": xml})


def rules(rent, saved="1"):
    return pdf(shown(*PROSE, f"The rent is {rent} a year."), saved=saved)


@pytest.mark.parametrize("kind", ["application/octet-stream", "text/html"])
@pytest.mark.parametrize(("make", "line"), [(docx, "| Small | {} |"), (rules, "The rent is {} a year.")])
def test_an_edit_is_a_change_and_saving_again_is_none(wf, site, kind, make, line):
    wf.jobs({"url": site.put("/rules", make(30), kind=kind), "filters": ["content"]})
    wf()
    site.put("/rules", make(30, saved="2"), kind=kind)
    assert wf.statuses() == ["unchanged"]
    site.put("/rules", make(36, saved="3"), kind=kind)
    removed, added = changes(wf.one())
    assert removed.endswith(line.format(30)) and added.endswith(line.format(36))


def test_the_date_of_printing_and_page_numbers_are_no_change():
    def printed(stamp):
        return filtered(pdf(shown(*PROSE) + shown(stamp, y=40)), "content")

    assert printed("Printed on 3 May 2027 12:00 Page 1 of 1") == printed("Printed: 2027-06-04 Page 1 of 2")
    assert printed("Valid from 3 May 2027") != printed("Valid from 4 May 2027")


def test_a_line_that_the_converter_drops_is_kept(monkeypatch):
    monkeypatch.setattr("anydoc.to_markdown_bytes", lambda *_, **__: "\n".join(PROSE))
    assert filtered(pdf(shown(*PROSE, "Closed until June")), "content").endswith("order.\nClosed until June")


@pytest.mark.parametrize(("line", "kept"), [("Turnover 6028 1385", "Turnover"), ("6028 1385 836", "")])
def test_figures_that_the_converter_drops_are_kept(monkeypatch, line, kept):
    monkeypatch.setattr("anydoc.to_markdown_bytes", lambda *_, **__: "\n".join([*PROSE, kept]))
    assert filtered(pdf(shown(*PROSE, line)), "content").endswith(f"\n{line}")


def test_a_pdf_that_the_converter_garbles_is_read_line_by_line(monkeypatch):
    monkeypatch.setattr("anydoc.to_markdown_bytes", lambda *_, **__: "\n".join(PROSE)[::-1])
    assert filtered(pdf(shown(*PROSE)), "content").splitlines() == PROSE


@pytest.mark.parametrize("others", [[], [shown(*PROSE)]])
def test_a_scanned_page_is_compared_by_its_picture(others):
    text = filtered(pdf(*others, b"abcd"), "content")
    assert "is a picture, and is compared by its bytes" in text
    assert (PROSE[0] in text) == bool(others)
    assert text == filtered(pdf(*others, b"abcd", saved="2"), "content") != filtered(pdf(*others, b"abce"), "content")


def test_a_page_of_drawings_is_compared_by_its_looks():
    assert filtered(pdf("9 9 50 50 re f"), "content") != filtered(pdf("9 9 50 60 re f"), "content")


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0", archive({"a.txt": "a"})])
def test_any_other_file_is_compared_by_its_bytes(data):
    assert filtered(data, "content").startswith(f"A file with no text, compared by its bytes: {len(data)} bytes")


@pytest.mark.parametrize(
    ("data", "name", "message"),
    [
        (pdf(shown("a"), password="pw"), "content", "the PDF is encrypted"),
        (pdf(shown("a"), password="pw"), {"pdf2text": "other"}, "the password does not open"),
        (rules(30)[:600], "content", "cut short"),
        (b"%PDF-1.4 nothing %%EOF", "content", "damaged"),
        (pdf(""), "content", "blank"),
        (pdf(b"abcd"), "pdf2text", "may be a scan"),
        (docx(30)[:300], "content", "damaged or cut short"),
        (archive({"word/document.xml": f'<w:document xmlns:w="{WORD}"><w:body/></w:document>'}), "content", "no text"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "content", "damaged"),
    ],
    ids=range(9),
)
def test_what_cannot_be_read_is_an_error(data, name, message):
    with pytest.raises(CheckError, match=message):
        filtered(data, name)


@pytest.mark.parametrize("packings", [0, 1, 2])
def test_a_file_that_unpacks_past_max_size_is_refused(packings):
    stream = bytes(200_000)
    data = archive({"word/document.xml": stream})
    for _ in range(packings):
        stream = zlib.compress(stream)
        data = b"%%PDF-1.4\n1 0 obj<</Filter/FlateDecode>>stream\n%s\nendstream\n%%%%EOF" % stream
    with pytest.raises(CheckError, match="the unpacked file is larger than max_size"):
        filtered(data, "content", max_size=100_000)


@pytest.mark.parametrize("large", [0, 10**6])
def test_a_sheet_has_the_same_rows_however_large_it_is(monkeypatch, large):
    monkeypatch.setattr(reading, "_LARGE_BOOK", large)
    assert "| Small | 30 |" in filtered(ods(30), "content").splitlines()


@pytest.mark.parametrize(
    ("delimiter", "newline", "encoding"),
    [(",", "\n", "utf-8"), (";", "\r\n", "utf-8-sig"), ("\t", "\r\n", "utf-16"), (",", "\r", "cp1252")],
)
def test_csv_is_a_table_however_it_was_saved(delimiter, newline, encoding):
    text = newline.join(map(delimiter.join, [("Plot", "Rent"), ('"Café, a|b"', "30"), ("Large", "50")]))
    table = "| Plot | Rent |\n| --- | --- |\n| Café, a\\|b | 30 |\n| Large | 50 |"
    assert filtered(text.encode(encoding), "content") == table


@pytest.mark.parametrize(
    "text", ["Well, yes.\nNo, no.\nOh, dear.", "<p>a,b\n<p>c,d\n<p>e,f", "<p>%PDF-1.4 is a header"]
)
def test_a_text_is_not_taken_for_a_document(text):
    assert "|" not in filtered(text, "content")


def test_pdf2text_lays_a_page_out_and_takes_a_password():
    page = shown("Soup", "Bread") + shown("4.50", "2", x=172)
    assert filtered(pdf(page), "pdf2text") == f"{'Soup':20}4.50\n{'Bread':20}2"
    assert filtered(pdf(shown("Menu"), password="pw"), {"pypdf": "pw"}) == "Menu"


def test_a_job_that_stored_a_documents_bytes_sees_no_change_at_the_upgrade(wf, site, monkeypatch):
    wf.jobs({"url": site.put("/rules", docx(30), kind="application/octet-stream"), "filters": ["content"]})
    with monkeypatch.context() as earlier:
        earlier.setattr(reading, "kind_of", lambda _: None)
        earlier.setattr(filters, "__version__", "2.0.1")
        wf()
    site.put("/rules", docx(30, saved="2"), kind="application/octet-stream")
    assert wf.statuses() == ["unchanged"]


def test_each_tells_what_changed_inside_a_linked_document(wf, site):
    for number in range(6):
        site.put(f"/files/{number}.docx", docx(30), kind="application/octet-stream")
    links = "".join(f"<li><a href=/files/{number}.docx>Rules of garden {number}</a>" for number in range(6))
    wf.jobs(
        {"url": site.put("/", f"<main><ul>{links}</ul></main>", kind="text/html"), "filters": ["items"], "each": True}
    )
    wf()
    site.put("/files/1.docx", docx(30, saved="2"), kind="application/octet-stream")
    site.put("/files/2.docx", docx(36), kind="application/octet-stream")
    (changed,) = [each for each in wf.results() if each.status == "changed"]
    assert changes(changed) == ["-| Small | 30 |", "+| Small | 36 |"]


def test_the_mirror_of_an_unfiltered_document_is_its_bytes(wf, site):
    data = docx(30)
    wf.jobs({"url": site.put("/a.docx", data, kind="application/octet-stream"), "file": "a.docx"})
    wf()
    assert Path("a.docx").read_bytes() == data


@pytest.mark.parametrize(
    ("data", "chosen"),
    [(rules(30), ["content"]), (docx(30), ["content"]), (pdf(shown("a"), password="pw"), None), (archive({"a": "a"}), None)],
    ids=["pdf", "docx", "encrypted", "zip"],
)  # fmt: skip
def test_add_watches_a_documents_text(wf, site, data, chosen):
    wf("--jobs", "jobs.yaml", "--add", site.put("/rules", data, kind="application/octet-stream"))
    assert next(yaml.safe_load_all(Path("jobs.yaml").read_text())).get("filters") == chosen
