"""What a watch counts, for whoever monitors it."""

import bisect
import math
import time
from collections import Counter
from typing import NamedTuple

from webfresh.model.results import Failure, Observation, Status

DURATION_BOUNDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, math.inf)  # seconds


class Statistics:
    """The checks of an engine. Its thread counts, and any may read."""

    def __init__(self) -> None:
        self.checks: Counter[Status] = Counter()
        self.not_modified = 0
        self.durations = [0] * len(DURATION_BOUNDS)  # how many took up to each bound, and more than the one before
        self.seconds = 0.0

    def count(self, status: Status, observation: Observation, started: float) -> None:
        seconds = time.monotonic() - started
        self.checks[status] += 1
        if not isinstance(observation, Failure) and observation.info.not_modified:
            self.not_modified += 1
        self.durations[bisect.bisect_left(DURATION_BOUNDS, seconds)] += 1
        self.seconds += seconds


class PoolUse(NamedTuple):
    workers: int = 0
    busy: int = 0
    waiting: int = 0
