"""`content`: a page's subject as Markdown, and the text around it apart."""

from webfresh.extract import fragments
from webfresh.extract.page_source import with_plain_addresses
from webfresh.extract.payload import Payload
from webfresh.model.content import Text


def content(document: Payload) -> Text:
    from webfresh.extract.content.page import read

    source = document.text
    page = with_plain_addresses(fragments.as_page(source, document))
    result = read(page, document.url, is_selection=fragments.is_selection(source, document))
    fragments.require_text(result.text, source, document)
    return result
