"""What a job's page shows of its history: its versions, and its figure over time."""

from collections.abc import Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from webfresh.compare.diff.amounts import amount
from webfresh.extract.figures import Figure, figure_of
from webfresh.model.changes import Change
from webfresh.model.job import Job
from webfresh.model.state import MinorChange, Version
from webfresh.report.layout import PAGE_ROOM, Layout, lay_out
from webfresh.report.rows import anchor
from webfresh.store import timeline
from webfresh.store.archive import Archive
from webfresh.store.records import Record

_MINOR = 10
_STEPS = 50
_PICTURES = 5  # each is megabytes of the page
_CHARTED = 500  # points, about
_HEADINGS = {"new": "First seen", "changed": "Changed", "refiltered": "Filters edited", "imported": "Imported"}
# Where the points lie in a chart's box of 100 by 100.
_LEFT, _RIGHT = 2, 92
_TOP, _MIDDLE, _BOTTOM = 12, 50, 88


class Step(NamedTuple):
    """One version, on its job's page."""

    anchor: str
    heading: str
    number: int
    time: float
    change: Change | None
    held: str
    page: Job | None  # the one that changed, under `each`
    id: str  # of the job or page that changed
    laid: Layout | None  # made once, for the page and the feed
    is_brief: bool = False  # whether only the summary is shown


class Point(NamedTuple):
    x: float
    y: float
    time: float
    label: str
    in_stock: bool


class Chart(NamedTuple):
    """A figure over time, as a step line, since a value holds until it changes."""

    points: list[Point]
    line: str  # SVG paths
    area: str
    low: str
    high: str
    gone_since: float | None  # if the last version has no figure


class History(NamedTuple):
    steps: list[Step]  # newest first
    versions: int  # how many are stored
    text: str  # of the last
    chart: Chart | None
    minor: list[MinorChange]  # the latest, newest first
    content_type: str = ""  # of the last body


def history_of(archive: Archive, record: Record) -> History:
    versions = record.versions(with_text=False, last=_STEPS)
    if not versions:
        return History([], 0, "", None, [])
    held = record.held()
    steps = [_step(archive, record, version, held.get(version.number)) for version in reversed(versions)]
    if record.job.each:
        steps += _steps_of_pages(archive, record)
    steps.sort(key=lambda step: -step.time)
    pictured = [at for at, step in enumerate(steps) if step.change and step.change.picture]
    for at in pictured[_PICTURES:]:
        steps[at] = steps[at]._replace(is_brief=True)
    count = len(versions)
    if count == _STEPS:
        count = record.version_count()
    chart = None
    if any(version.value is not None for version in versions):
        chart = chart_of(record.figures())
    minor = record.minor_changes(last=_MINOR)[::-1]
    return History(steps, count, record.text(), chart, minor, record.state.origin.content_type)


def _steps_of_pages(archive: Archive, record: Record) -> list[Step]:
    changes = timeline.changes(archive, only={record.job.index})
    of_pages = ((page, entry) for page, entry in changes if page.parent)
    steps = []
    for page, entry in islice(of_pages, _STEPS):
        version = page.version(entry.version, with_text=False)
        if version:
            steps.append(_step(archive, page, version, entry.held))
    return steps


def _step(archive: Archive, record: Record, version: Version, held: str | None) -> Step:
    change = version.change
    laid = None
    if change and change.hunks and not (change.entries or change.picture):
        laid = lay_out(change, PAGE_ROOM, unfolds=True)
    return Step(
        anchor=anchor(record, version.number),
        heading=_HEADINGS[version.kind],
        number=version.number,
        time=version.time,
        change=change,
        held=held or "",
        page=record.job if record.parent else None,
        id=archive.id_of(record),
        laid=laid,
    )


def chart_of(versions: Sequence[Version]) -> Chart | None:
    """From versions with their text, oldest first. None if there has been no figure since the filters were edited."""
    series = _thinned(_comparable(versions))
    figures = [figure for _, figure in series if figure]
    if not figures:
        return None
    low = min(figures).value
    high = max(figures).value
    start = series[0][0]
    duration = (series[-1][0] - start) or 1
    edges = [round(_LEFT + (_RIGHT - _LEFT) * (time - start) / duration, 2) for time, _ in series]
    points: list[Point] = []
    line = area = ""
    gone_since = None
    for (time, figure), (x, end) in zip(series, pairwise([*edges, 100]), strict=True):
        if not figure:
            gone_since = gone_since or time
            continue
        y: float = _MIDDLE
        if high > low:
            y = round(_BOTTOM - (_BOTTOM - _TOP) * (figure.value - low) / (high - low), 2)
        if points and gone_since is None:
            line += f"V{y}H{end}"
        else:
            line += f"M{x} {y}H{end}"
        area += f"M{x} {y}H{end}V100H{x}Z"
        points.append(Point(x, y, time, amount(figure.value, figure.currency), figure.in_stock))
        gone_since = None
    currency = figures[-1].currency
    return Chart(points, line, area, amount(low, currency), amount(high, currency), gone_since)


def _thinned(series: list[tuple[float, Figure | None]]) -> list[tuple[float, Figure | None]]:
    """Of each stretch of a long series its ends, its lowest and its highest, so that the chart's extremes are true."""
    if len(series) <= _CHARTED:
        return series
    length = 4 * len(series) // _CHARTED
    kept: set[int] = set()
    for start in range(0, len(series), length):
        stretch = series[start : start + length]
        values = sorted((figure.value, at) for at, (_, figure) in enumerate(stretch, start) if figure)
        kept.update((start, start + len(stretch) - 1), (at for _, at in values[:1] + values[-1:]))
    return [series[at] for at in sorted(kept)]


def _comparable(versions: Sequence[Version]) -> list[tuple[float, Figure | None]]:
    """The figures since the last edit of the filters or change of currency. The first is never None."""
    series: list[tuple[float, Figure | None]] = []
    currency = ""
    for version in versions:
        figure = None
        if version.value is not None:
            figure = figure_of(version.text)
        if version.kind in ("new", "refiltered") and series:
            if figure == series[-1][1]:  # only its wording differs, as after an upgrade
                continue
            series = []
        if figure and figure.currency != currency:
            series = []
            currency = figure.currency
        if figure or series:
            series.append((version.time, figure))
    return series
