"""`content`: a page's subject as Markdown, and the text around it apart."""

from webfresh.model.content import Text
from webfresh.pipeline.filters import fragments
from webfresh.pipeline.filters.addresses import with_plain_addresses
from webfresh.pipeline.filters.document import Document


def content(document: Document) -> Text:
    from webfresh.pipeline.content.page import read

    source = document.text
    page = with_plain_addresses(fragments.as_page(source, document))
    result = read(page, document.url, is_selection=fragments.is_selection(source, document))
    fragments.require_text(result.text, source, document)
    return result
