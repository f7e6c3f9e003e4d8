"""Where a reader finds a change: in the app, or else in the static site."""

from webfresh.model.settings import Settings
from webfresh.report.rows import anchor
from webfresh.report.site_files import page_of
from webfresh.store.archive import Archive
from webfresh.store.records import Record


def home_of(settings: Settings) -> str:
    """The page that lists all changes; empty if its address is not known."""
    if settings.public_url:
        return f"{settings.public_url}/"
    if settings.site_url and settings.html:
        return f"{settings.site_url}/index.html"
    return ""


def link_to(settings: Settings, archive: Archive, record: Record, version: int | None, since: int | None) -> str:
    """To the change that led to `version`, or to all that changed `since` an earlier one, or else to the job."""
    if not settings.public_url:
        page = f"{settings.site_url}/{page_of(archive.id_of(record.parent or record))}"
        if version:
            return f"{page}#{anchor(record, version)}"
        return page
    page = f"{settings.public_url}/jobs/{archive.id_of(record)}"
    if version and since:
        return f"{page}/compare?old={since}&new={version}"
    if version:
        return f"{page}/changes/{version}"
    return page
