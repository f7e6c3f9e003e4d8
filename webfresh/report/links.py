"""Where a reader finds a change: in the app, or else in the static site."""

from pathlib import Path
from urllib.parse import quote

from msgspec.structs import replace

from webfresh.model.settings import Settings
from webfresh.store.archive import Archive
from webfresh.store.outbox import OutboxEntry
from webfresh.store.records import Record


def home_of(settings: Settings) -> str:
    """The page that lists all changes; empty if its address is not known."""
    if settings.public_url:
        return f"{settings.public_url}/"
    if settings.site_url and settings.html:
        return f"{settings.site_url}/index.html"
    return ""


def with_links(entries: list[OutboxEntry], settings: Settings, archive: Archive) -> list[OutboxEntry]:
    """Each alert links to its change, or else to its job, or else to all changes."""
    home = home_of(settings)
    if not home:
        return entries
    linked = []
    for entry in entries:
        url = home
        record = archive.at(entry.database, entry.job)
        if record and settings.public_url:
            url = settings.public_url + _in_app(archive, record, entry.version)
        elif record:
            url = f"{settings.site_url}/{_in_site(archive, record, entry.version)}"
        linked.append(entry._replace(event=replace(entry.event, diff_url=url)))
    return linked


def address_of_feed(settings: Settings) -> str:
    """Of the file in `atom`, if it lies in the folder that is served."""
    if not (settings.site_url and settings.atom):
        return ""
    feed = Path(settings.atom).absolute()
    folder = Path(settings.html or feed.parent).absolute()
    if not feed.is_relative_to(folder):
        return ""
    return f"{settings.site_url}/{quote(feed.relative_to(folder).as_posix())}"


def _in_app(archive: Archive, record: Record, version: int | None) -> str:
    page = f"/jobs/{archive.id_of(record)}"
    if version:
        return f"{page}/changes/{version}"
    return page


def _in_site(archive: Archive, record: Record, version: int | None) -> str:
    from webfresh.report.rows import anchor
    from webfresh.report.site_files import page_of

    page = page_of(archive.id_of(record.parent or record))
    if version:
        return f"{page}#{anchor(record, version)}"
    return page
