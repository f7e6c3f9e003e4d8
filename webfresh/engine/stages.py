"""What a worker process does with a job's body."""

from msgspec.structs import replace

from webfresh.errors import CheckError
from webfresh.model.job import Job
from webfresh.model.responses import Body, ResponseInfo
from webfresh.model.results import Compared
from webfresh.model.state import Stored


def examine(job: Job, stored: Stored, body: Body | None, info: ResponseInfo) -> Compared:
    """Without a body, the stored one is filtered again."""
    from webfresh.compare import examine as comparing
    from webfresh.compare import reading

    fresh = body or reading.stored_body(job, stored)
    assert fresh
    job = _with_secrets_of(fresh, job)

    def says_the_same(old: str, new: str) -> bool:
        from webfresh.compat import baselines

        return baselines.says_the_same(old, stored.state.imported_from, new, job, lambda other: text_of(other, fresh))

    compare_imported = says_the_same if stored.state.imported_from else None
    try:
        return comparing.examine(job, stored, fresh, info, compare_imported)
    except CheckError as error:
        error.http_status = info.http_status
        raise


def preview(job: Job, body: Body) -> str:
    """The text of a first check, which refuses what only stands in the page's place."""
    from webfresh.compare import baseline
    from webfresh.compare.reading import read

    job = _with_secrets_of(body, job)
    baseline.refuse_impostor(job, Stored(), body)
    reading = read(job, body)
    baseline.refuse_stub(job, body, reading)
    return reading.text


def set_aside(job: Job, body: Body) -> str:
    from webfresh.compare import hidden
    from webfresh.compare.reading import read

    job = _with_secrets_of(body, job)
    return hidden.set_aside(job, read(job, body))


def text_of(job: Job, body: Body) -> str:
    from webfresh.compare.reading import read

    return read(_with_secrets_of(body, job), body).text


def _with_secrets_of(body: Body, job: Job) -> Job:
    if not body.secrets:
        return job
    return replace(job, secrets=replace(job.secrets, passing=body.secrets))


def next_page(job: Job, body: Body, url: str, link_header: str) -> str:
    from webfresh.extract.feeds.sitemaps import unpacked
    from webfresh.extract.lists import pagers
    from webfresh.extract.payload import Payload

    return pagers.next_page(unpacked(Payload(body.data or b"", job, body.content_type, url)).text, url, link_header)


def warm_up(job: Job) -> None:
    """To unpickle the job has imported its filters."""
    from webfresh.util.text import decode

    decode(b"")
