"""Replies and errors of chat endpoints, in the forms that real servers give them."""

import contextlib
import json

import pytest

from webfresh.errors import CheckError
from webfresh.fetch.chat import Question, ask
from webfresh.fetch.http.tls import Contexts
from webfresh.fetch.http.transport import Transport
from webfresh.model.settings import Model

NO = '{"reason": "spelling", "relevant": false}'


@pytest.fixture
def asked(site):
    def run(response, status=200, diff="-old\n+new", **headers):
        site.answer("/chat/completions", status, json.dumps(response), **headers)
        with contextlib.closing(Transport(Contexts())) as transport:
            return ask(transport, Question(Model(url=site.origin, name="m", key="the-key"), diff, "the price"))

    return run


def completion(content=NO, finish_reason="stop", **more):
    return {"choices": [{"message": {"content": content}, "finish_reason": finish_reason}], **more}


@pytest.mark.parametrize(
    "response",
    [
        completion(finish_reason="eos"),
        completion([{"type": "thinking", "thinking": []}, {"type": "text", "text": NO}]),
        completion(f'Perhaps {{"relevant": true}}? No.\n</think>\n{NO}'),
        completion(f"<think>Hm.</think>```json\n{NO}\n```\nI hope this helps."),
        completion(usage=None),
    ],
)
def test_a_reply_is_read_in_each_form(asked, response):
    assert asked(response).relevant is False


@pytest.mark.parametrize("content", [f"```{NO}``` or ```{NO.replace('false', 'true')}```", f"The page says {NO}"])
def test_an_answer_in_doubt_is_none(asked, content):
    with pytest.raises(CheckError, match="not in the form"):
        asked(completion(content))


@pytest.mark.parametrize(
    ("diff", "tokens"), [("+1 " * 2600, 2300), ("+値段" * 2600, 2050), ("+値段" * 2600, 4096)], ids="123"
)
def test_a_no_on_a_prompt_that_the_server_cut_is_no_verdict(asked, diff, tokens):
    with pytest.raises(CheckError, match="the server cut the diff"):
        asked(completion(usage={"prompt_tokens": tokens}), diff=diff)


def test_a_no_on_a_long_prompt_that_fitted_stands(asked):
    assert asked(completion(usage={"prompt_tokens": 1750}), diff="+the " * 1600).relevant is False


@pytest.mark.parametrize(
    "response",
    [{"error": {"message": "no m for the-key"}}, {"error": "no m for the-key"}, [{"error": {"message": "no m for the-key"}}], {"detail": "no m for the-key"}],
)  # fmt: skip
def test_the_servers_own_message_is_shown_without_the_key(asked, response):
    with pytest.raises(CheckError, match=r"^HTTP 404 Not Found: no m for \*\*\*$"):
        asked(response, 404)


def test_a_rate_limit_names_its_wait(asked):
    with pytest.raises(CheckError) as raised:
        asked({}, 429, Retry_After=3)
    assert raised.value.retry_after == 3
