"""A figure over time, as a step line, since a value holds until it changes."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from webfresh.compare.diff.amounts import amount
from webfresh.extract.figures import Figure, figure_of
from webfresh.model.state import Version


class Point(NamedTuple):
    x: float  # in a box of 100 by 100
    y: float
    time: float
    label: str
    in_stock: bool


class Chart(NamedTuple):
    points: list[Point]
    line: str  # SVG paths
    area: str
    low: str
    high: str
    gone_since: float | None  # if the last version has no figure


def chart_of(versions: Sequence[Version]) -> Chart | None:
    """From versions with their text, oldest first. None if there has been no figure since the filters were edited."""
    series = _comparable(versions)
    if not (figures := [figure for _, figure in series if figure]):
        return None
    low, high = min(figures).value, max(figures).value
    start, span = series[0][0], series[-1][0] - series[0][0]
    edges = [round(2 + 90 * (time - start) / (span or 1), 2) for time, _ in series] + [100]
    points, line, area, is_joined = [], "", "", False
    for (time, figure), (x, end) in zip(series, pairwise(edges), strict=True):
        if figure:
            y = round(88 - 76 * (figure.value - low) / (high - low), 2) if high > low else 50
            points.append(Point(x, y, time, amount(figure.value, figure.currency), figure.in_stock))
            line += f"V{y}H{end}" if is_joined else f"M{x} {y}H{end}"
            area += f"M{x} {y}H{end}V100H{x}Z"
        is_joined = figure is not None
    gone_since = next((time for time, figure in series if time >= points[-1].time and not figure), None)
    currency = figures[-1].currency
    return Chart(points, line, area, amount(low, currency), amount(high, currency), None if is_joined else gone_since)


def _comparable(versions: Sequence[Version]) -> list[tuple[float, Figure | None]]:
    """The figures since the last edit of the filters or change of currency. The first is never None."""
    series: list[tuple[float, Figure | None]] = []
    currency = ""
    for version in versions:
        figure = None if version.value is None else figure_of(version.text)
        if version.kind in ("new", "refiltered") and series:
            if figure == series[-1][1]:  # only its wording differs, as after an upgrade
                continue
            series = []
        if figure and figure.currency != currency:
            series, currency = [], figure.currency
        if figure or series:
            series.append((version.time, figure))
    return series
