from types import SimpleNamespace

import pytest

from webfresh.notify import sending


@pytest.fixture
def waits(monkeypatch):
    """The waits of `sending`, on a clock that only they move."""
    slept = []
    monkeypatch.setattr(sending, "time", SimpleNamespace(sleep=slept.append, monotonic=lambda: sum(slept)))
    monkeypatch.setattr(sending, "_booked", {})
    return slept
