"""`/healthz` and `/metrics`. Neither names a job, so the number of series does not grow with the list."""

import time
from collections.abc import Iterator
from itertools import accumulate
from typing import get_args

from flask import Blueprint, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.utils import floatToGoString

from webfresh.api.channels import channel_statuses
from webfresh.engine.statistics import DURATION_BOUNDS, Statistics
from webfresh.engine.watch import Watch
from webfresh.model.results import Status
from webfresh.store.archive import Archive
from webfresh.web.endpoints import service

routes = Blueprint("monitoring", __name__)
_OVERDUE = 300  # seconds after its time at which a job that is not yet checked counts as overdue


@routes.get("/healthz")
def health() -> Response:
    fault = service().watch.fault()
    if fault:
        return Response(f"{fault}\n", 503, mimetype="text/plain")
    return Response("ok\n", mimetype="text/plain")


@routes.get("/metrics")
def metrics() -> Response:
    return Response(generate_latest(_Collector(service().watch)), content_type=CONTENT_TYPE_PLAIN_0_0_4)


class _Collector:
    """Reads a watch at each scrape."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch

    def collect(self) -> Iterator[Metric]:
        watch = self._watch
        yield _gauge("healthy", "1 if /healthz answers 200.", not watch.fault())
        archive = watch.archive
        if archive is None:  # a zero would say that all is well
            return
        yield from _checks(watch.engine.recorder.statistics)
        yield from _jobs(watch, archive)
        pending = {channel.name: channel.pending for channel in channel_statuses(watch.selection.listed, archive)}
        yield _gauges("alerts_pending", "Alerts that a channel has yet to accept.", "channel", pending)
        pools = watch.engine.pools.use()
        yield _gauges("pool_workers", "Places in a pool.", "pool", {name: use.workers for name, use in pools.items()})
        yield _gauges("pool_busy", "Places in use.", "pool", {name: use.busy for name, use in pools.items()})
        yield _gauges("pool_waiting", "Tasks in line.", "pool", {name: use.waiting for name, use in pools.items()})
        yield _gauge("database_bytes", "The history, with its log.", sum(each.size() for each in archive.databases))


def _checks(statistics: Statistics) -> Iterator[Metric]:
    checks = CounterMetricFamily("webfresh_checks", "Checks, by their result.", labels=["status"])
    for status in get_args(Status):
        checks.add_metric([status], statistics.checks[status])
    yield checks
    yield CounterMetricFamily("webfresh_not_modified", "Checks that a 304 answered.", statistics.not_modified)
    buckets = list(zip(map(floatToGoString, DURATION_BOUNDS), accumulate(statistics.durations), strict=True))
    yield HistogramMetricFamily(
        "webfresh_check_duration_seconds", "From a check's start to its result.", buckets, statistics.seconds
    )


def _jobs(watch: Watch, archive: Archive) -> Iterator[Metric]:
    enabled = [record for record in list(archive.records.values()) if record.job.enabled]
    yield _gauge("jobs", "Jobs that are enabled.", len(enabled))
    yield _gauge("jobs_failing", "Jobs whose last check failed.", sum(bool(each.state.error) for each in enabled))
    overdue = watch.agenda.count_due_before(time.time() - _OVERDUE)
    yield _gauge("jobs_overdue", f"Jobs that fell due over {_OVERDUE} s ago, and have no result yet.", overdue)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"webfresh_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, values: dict[str, int]) -> Metric:
    family = GaugeMetricFamily(f"webfresh_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
