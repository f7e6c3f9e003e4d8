"""`content`: a page's subject as Markdown, and the text around it apart."""

from webfresh.extract import page_source
from webfresh.extract.documents import reading as documents
from webfresh.extract.payload import Payload
from webfresh.model.content import Text


def content(payload: Payload) -> Text:
    kind = documents.kind_of(payload)
    if kind:
        return documents.read(payload, kind)
    from webfresh.extract.content.subject import read

    source = payload.text
    page = page_source.as_page(source, payload)
    result = read(page, payload.url, is_selection=page_source.is_selection(source, payload))
    page_source.require_text(result.text, source, payload)
    return result
