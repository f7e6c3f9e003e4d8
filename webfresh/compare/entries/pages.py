"""The entries of a list that was read over several pages."""

from msgspec.structs import replace

from webfresh import filters
from webfresh.errors import CheckError
from webfresh.extract.error_pages import recognise
from webfresh.extract.feeds import marks
from webfresh.extract.feeds.fields import as_text
from webfresh.extract.payload import Payload
from webfresh.model.entries import Entries, Item
from webfresh.model.job import Job
from webfresh.model.responses import Body
from webfresh.util.text import decode


def joined(job: Job, first: Entries, pages: list[Body], memory: bytes | None) -> Entries:
    """`first` has the entries of the first page, and says where the list is on the others."""
    pages = pages[: job.comparison.paginate]
    if first.place:
        memory = replace(marks.recall(memory), place=first.place).encode()
    items = list(first.items)
    seen = set(map(_identity, items))
    for number, page in enumerate(pages[1:], 1):
        try:
            found = _items_on(job, page, pages[0], memory)
        except CheckError as error:
            raise CheckError(f"a later page of the list: {error}") from None
        # An entry may be pinned to each page, or have slipped to the next one meanwhile.
        items += [replace(item, page=number) for item in found if _identity(item) not in seen]
        seen.update(map(_identity, found))
    return replace(first, text=as_text(items), items=items, pages=len(pages))


def _identity(item: Item) -> tuple[str, ...]:
    return item.id, item.title, item.link, item.date, item.text


def _items_on(job: Job, page: Body, first: Body, memory: bytes | None) -> list[Item]:
    stand_in = recognise(page.data or b"", page.content_type, page.url, first.url)
    if stand_in:
        raise CheckError(stand_in)
    try:
        return _filtered(job, page, memory)
    except CheckError:
        if not _has_same_heading(job, page, first):
            raise
    # Some pagers lead past the last entry. That page is still the list's, unlike one that tells of an outage.
    return _filtered(replace(job, comparison=replace(job.comparison, allow_empty=True)), page, memory)


def _filtered(job: Job, page: Body, memory: bytes | None) -> list[Item]:
    how = job.comparison
    payload = Payload(page.data or b"", job, page.content_type, page.url, memory)
    content = filters.apply(how.filters, payload, allow_empty=how.allow_empty)
    if isinstance(content, Entries):
        return content.items
    return []


def _has_same_heading(job: Job, page: Body, first: Body) -> bool:
    from webfresh.extract.page import Page

    def heading(body: Body) -> str:
        root = Page(decode(body.data or b"", body.content_type, job.request.encoding), body.url).root
        node = root.css_first("h1") or root.css_first("title")
        if node is None:
            return ""
        return " ".join(node.text().split())

    usual = heading(first)
    return bool(usual) and heading(page).startswith(usual)
