"""What a worker process does with a job's body."""

from webfresh.errors import CheckError
from webfresh.model.job import Job
from webfresh.model.responses import Body, ResponseInfo
from webfresh.model.results import Compared
from webfresh.model.state import Stored


def examine(job: Job, stored: Stored, body: Body | None, info: ResponseInfo) -> Compared:
    """Without a body, the stored one is filtered again."""
    from webfresh.pipeline import compare, reading

    fresh = body or reading.stored_body(job, stored)
    assert fresh

    def says_the_same(old: str, new: str) -> bool:
        from webfresh.compat import baselines

        return baselines.says_the_same(old, stored.state.imported_from, new, job, lambda other: text_of(other, fresh))

    try:
        return compare.examine(job, stored, fresh, info, says_the_same if stored.state.imported_from else None)
    except CheckError as error:
        error.http_status = info.http_status
        raise


def text_of(job: Job, body: Body) -> str:
    from webfresh.pipeline.reading import read

    return read(job, body).text


def warm_up(job: Job) -> None:
    """To unpickle the job has imported its filters."""
    from webfresh.util.text import decode

    decode(b"")
