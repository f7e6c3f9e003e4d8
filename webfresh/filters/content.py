"""`content`: a page's subject as Markdown, and the text around it apart."""

from webfresh.extract import fragments
from webfresh.extract.addresses import with_plain_addresses
from webfresh.extract.document import Document
from webfresh.model.content import Text


def content(document: Document) -> Text:
    from webfresh.extract.content.page import read

    source = document.text
    page = with_plain_addresses(fragments.as_page(source, document))
    result = read(page, document.url, is_selection=fragments.is_selection(source, document))
    fragments.require_text(result.text, source, document)
    return result
