import pytest

from tests.pages import AGAIN, job
from webfresh.fetch.browser.browsers import Browsers


@pytest.fixture(scope="module")
def pool():
    made = Browsers(headless=True)
    yield made
    made.close()


@pytest.fixture
def render(pool, browser):
    return lambda url, hints=AGAIN, **keys: pool.render(job(url, **keys), hints)
