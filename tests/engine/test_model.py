"""A language model, as a mock of the chat API."""

import json
import threading

import pytest

from tests.server import eventually
from webfresh.engine import run, verdicts

ABOUT = {"alert_if": {"about": "the price"}}


def completion(content, finish_reason="stop"):
    content = content if isinstance(content, str | None) else json.dumps(content)
    return json.dumps(
        {
            "choices": [
                {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
            ]
        }
    )


NO, YES = (completion({"reason": "Only <b>spelling</b>.", "relevant": verdict}) for verdict in (False, True))


@pytest.fixture
def change(wf, site, sites, monkeypatch):
    """Has each job's page change, with the model giving this reply, and returns the report."""
    monkeypatch.setenv("KEY", "the-models-key")
    site.model = sites()

    def run(reply, *jobs, status=200, text="new", **model):
        url = site.model.origin + "/v1"
        wf.config(display={"new": False}, model={"url": url, "name": "m", "key": "${KEY}", **model})
        site.model.route(
            "/v1/chat/completions", reply if callable(reply) else lambda request: request.reply(reply, status)
        )
        for body in ("old", text):
            wf.jobs(
                *({"url": site.put(f"/{n}", f"far\nnear\n{body}\n"), **keys} for n, keys in enumerate(jobs or [ABOUT]))
            )
            done = wf()
        assert done.status == 0
        return done.out

    return run


def test_a_well_formed_no_holds_the_alert_back_and_shows_in_the_timeline(wf, change):
    assert change(NO) == ""
    assert "not about the price: Only <b>spelling</b>." in wf("--changes").out
    assert "+new" in wf("--diff", 1).out


def test_a_yes_gives_its_reason(change):
    assert "this is about the price: Only <b>spelling</b>." in change(YES)


def test_one_request_serves_both_with_little_context_and_no_secret(site, change):
    reply = completion('```json\n{"reason": "r", "relevant": true, "summary": "It is new, says the-models-key."}\n```')
    report = change(
        reply, ABOUT | {"summarize": True, "headers": {"X-Token": "a-secret-token"}}, text="new a-secret-token"
    )
    (request,) = site.model.requests
    sent = json.loads(request.body)
    assert (request.headers["Authorization"], sent["model"]) == ("Bearer the-models-key", "m")
    assert sent["messages"][1] == {"role": "user", "content": " near\n-old\n+new ${X-Token}"}
    assert sent["response_format"]["json_schema"]["schema"]["required"] == ["reason", "relevant", "summary"]
    assert report.index("It is new, says ***.") < report.index("+new")


@pytest.mark.parametrize(
    ("reply", "keys", "why"),
    [
        (completion("No, this is not about the price."), {}, "not in the form"),
        (completion({"relevant": "false"}), {}, "not in the form"),
        (completion({"relevant": 0}), {}, "not in the form"),
        (completion({"reason": "no"}), {}, "not in the form"),
        (completion(None), {}, "not in the form"),
        (completion({"relevant": False}, "length"), {}, "cut off"),
        ('{"choices": []}', {}, "not a chat completion"),
        (NO, {"status": 500}, "HTTP 500"),
        (NO, {"status": 401}, "HTTP 401"),
        (NO, {"text": "x" * (verdicts.LONGEST_DIFF + 1)}, "too long"),
        (lambda request: threading.Event().wait(2), {"timeout": 0.2}, "timed out"),
    ],
    ids=range(11),
)
def test_anything_else_sends_the_alert_and_says_why(change, reply, keys, why):
    report = change(reply, **keys)
    assert "CHANGED" in report and "the model gave no verdict" in report and why in report


@pytest.mark.parametrize(("status", "headers"), [(429, {"Retry_After": 1}), (503, {"Retry_After": 1}), (429, {})])
def test_a_short_rate_limit_is_waited_for(site, change, monkeypatch, status, headers):
    monkeypatch.setattr(verdicts, "_BACKOFF", (0.01,))
    monkeypatch.setattr("webfresh.fetch.conditional.retry_after", lambda given, _: 0.01 * ("retry-after" in given))
    limits = [{"status": status, **headers}]
    report = change(lambda request: request.reply(**limits.pop()) if limits else request.reply(NO))
    assert (report, len(site.model.requests)) == ("", 2)


def test_a_long_rate_limit_is_obeyed_and_holds_no_alert_back(site, change):
    report = change(lambda request: request.reply(status=429, Retry_After=900), *[ABOUT] * 4)
    assert (report.count("no verdict: HTTP 429"), len(site.model.requests) <= 2) == (4, True)


def test_a_no_on_a_cut_diff_holds_nothing_back(change):
    assert "too long" in change(NO, ABOUT | {"summarize": True}, text="x" * (verdicts.LONGEST_DIFF + 1))


def test_an_endpoint_that_takes_no_schema_is_asked_without(change):
    assert change(lambda request: request.reply(NO, 400 if b"response_format" in request.body else 200)) == ""


def test_calls_are_capped(site, change):
    assert (change(NO, *[ABOUT] * 5, max_calls=2).count("max_calls (2) is used up"), len(site.model.requests)) == (3, 2)


@pytest.mark.parametrize(
    ("condition", "is_sent"),
    [({"about": "it", "added": "new"}, True), ({"all": {"about": "it", "added": "other"}}, False)],
)
def test_it_is_not_asked_if_the_other_conditions_decide(site, change, condition, is_sent):
    assert (bool(change(NO, {"alert_if": condition})), site.model.requests) == (is_sent, [])


def test_other_alerts_do_not_wait_for_it(wf, site, change, monkeypatch):
    monkeypatch.setattr(run, "PATIENCE", 0.1)
    channel = {"webhook": {"webhook_url": site.answer("/hook", 200)}}
    monkeypatch.setattr(wf, "config", lambda wrote=wf.config, **keys: wrote(report=channel, **keys))
    change(lambda request: eventually(lambda: site.asked("/hook")) and request.reply(YES), ABOUT, {})
    assert [b"the model finds" in request.body for request in site.asked("/hook")] == [False, True]


def test_webchanges_ai_google_differ_is_a_summary(site, change):
    differ = {"name": "ai_google", "prompt": "In French: {unified_diff}"}
    assert "Du neuf." in change(completion({"summary": "Du neuf."}), {"differ": differ})
    assert "In French: (see the diff)" in json.loads(site.model.requests[0].body)["messages"][0]["content"]


def test_it_is_not_asked_about_the_hash_of_a_binary_body(change, site):
    assert ("there is no text to show it" in change(NO, text="\0\0"), site.model.requests) == (True, [])
