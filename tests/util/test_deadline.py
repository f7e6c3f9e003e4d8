import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from webfresh.errors import CheckError
from webfresh.util import deadline


def test_work_that_hangs_holds_up_no_other():
    release = threading.Event()
    with pytest.raises(CheckError, match="timed out"), deadline.Deadline(0.05) as limit:
        limit.wait_for(release.wait)
    with deadline.Deadline(30) as limit:
        assert limit.wait_for(lambda: "done") == "done"
    release.set()


def test_no_work_is_lost_to_a_thread_that_is_leaving(monkeypatch):
    monkeypatch.setattr(deadline, "_LINGER", 0.0005)

    def echo(number):
        time.sleep(random.Random(number).random() / 1000)
        with deadline.Deadline(30) as limit:
            return limit.wait_for(lambda: number)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(echo, range(500))) == list(range(500))


def test_a_stop_is_obeyed_only_inside_its_block():
    stop = threading.Event()
    stop.set()
    with deadline.obey(stop):
        assert deadline.Deadline(30).over
    assert not deadline.Deadline(30).over
