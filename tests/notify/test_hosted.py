"""Every HTTP channel against a mock of its service, with that service's replies, errors and rate limits."""

import json
from urllib.parse import unquote_plus

import pytest
from msgspec.structs import replace

from tests.notify.test_services import EVENT, PICTURED, PNG, channel, send
from webfresh.errors import ChannelDown
from webfresh.notify import push, services

MOCK = "MOCK"  # stands for the mock's origin
# Each channel's keys, the path that its service takes messages at, and its reply to one.
SERVICES = {
    "webhook": ({"webhook_url": "MOCK/hook"}, "/hook", 204, ""),
    "slack": ({"webhook_url": "MOCK/services/T/B/x"}, "/services/T/B/x", 200, "ok"),
    "mattermost": ({"webhook_url": "MOCK/hooks/x"}, "/hooks/x", 200, "ok"),
    "teams": ({"webhook_url": "MOCK/workflows/1/triggers/manual/paths/invoke?sig=x"}, "/workflows/1/", 202, ""),
    "ntfy": ({"topic_url": "MOCK/news"}, "/", 200, '{"id": "1"}'),
    "gotify": ({"server_url": MOCK, "token": "T0ken"}, "/message", 200, '{"id": 1}'),
    "matrix": ({"homeserver": MOCK, "access_token": "syt_1", "room_id": "!a"}, "/_matrix/", 200, '{"event_id": "$1"}'),
    "ifttt": ({"key": "key1", "event": "news"}, "/trigger/news/with/key/key1", 200, "Congratulations!"),
    "telegram": ({"bot_token": "123:abc", "chat_id": 45}, "/bot123:abc/sendMessage", 200, '{"ok": true}'),
    "discord": ({"webhook_url": "https://discord.com/api/webhooks/123/abc"}, "/api/webhooks/123/abc", 204, ""),
    "pushover": ({"app": "app1", "user": "user1"}, "/1/messages.json", 200, '{"status": 1}'),
    "pushbullet": ({"api_key": "o.key"}, "/v2/pushes", 200, '{"iden": "1"}'),
    "prowl": ({"api_key": "a" * 40}, "/publicapi/add", 200, '<prowl><success code="200"/></prowl>'),
    "mailgun": ({"api_key": "key-1", "domain": "mg.a.test", "from_mail": "me@a.test", "to": "you@a.test"}, "/v3/mg.a.test/messages", 200, '{"id": "1"}'),
}  # fmt: skip


@pytest.fixture
def service(site, monkeypatch, waits):
    """Points every fixed address at the mock. Gives a channel's keys; `site.failures` are answered first."""
    from apprise import URLBase
    from apprise.plugins import discord, mailgun, prowl, pushbullet, pushover, telegram

    for plugin in (
        discord.NotifyDiscord, prowl.NotifyProwl, pushbullet.NotifyPushBullet, pushover.NotifyPushover,
        telegram.NotifyTelegram,
    ):  # fmt: skip
        monkeypatch.setattr(plugin, "notify_url", f"{site.origin}/{plugin.notify_url.split('/', 3)[3]}")
    monkeypatch.setitem(mailgun.MAILGUN_API_LOOKUP, "us", f"{site.origin}/v3/")
    monkeypatch.setattr(push, "IFTTT", site.origin)
    monkeypatch.setattr(URLBase, "throttle", lambda self, wait=None, **_: wait and waits.append(round(wait)))
    services._plugin.cache_clear()
    site.failures = []

    def start(name, **more):
        keys, _, status, reply = SERVICES[name]

        def answer(request):
            failure = site.failures and site.failures.pop(0)
            if failure:
                request.reply(**failure)
            else:
                request.reply(reply, status)

        site.fallback = answer
        return json.loads(json.dumps(keys).replace(MOCK, site.origin)) | more

    return start


def accepted(site):
    return [request for request in site.requests if request.method != "GET" and request.status < 300]


@pytest.mark.parametrize("name", SERVICES)
def test_an_alert_outlasts_a_bad_login_and_an_outage_and_arrives_once(wf, site, service, name):
    wf.config(report={name: service(name)})
    wf.jobs({"name": "Kettle", "url": site.put("/a", "a")})
    site.failures = [{"status": 401}, {"status": 503}]
    for status in (401, 503):
        done = wf()
        assert (done.status, f"HTTP {status}" in done.err, "1 alert kept" in done.err) == (1, True, True)
    assert (wf().status, wf().status) == (0, 0)
    (request,) = accepted(site)
    assert request.path.startswith(SERVICES[name][1]) and "Kettle" in unquote_plus(request.body.decode())


@pytest.mark.parametrize("name", SERVICES)
def test_an_alert_that_is_refused_arrives_without_its_details(wf, site, service, name):
    wf.config(report={name: service(name)})
    wf.jobs({"url": site.put("/a", "forbidden"), "treat_new_as_changed": True})
    site.failures = [{"status": 400}]
    assert wf().status == 0
    (request,) = accepted(site)
    assert b"forbidden" not in request.body


@pytest.mark.parametrize("name", SERVICES)
def test_a_rate_limit_is_waited_for(site, service, waits, name):
    limit = {"status": 429, "Retry_After": 7}
    wait = 7
    if name == "telegram":
        reply = {"ok": False, "description": "Too Many Requests: retry after 7", "parameters": {"retry_after": 7}}
        limit = {"status": 429, "body": json.dumps(reply)}
    elif name in ("pushover", "pushbullet", "prowl", "mailgun"):  # Apprise does not pass their headers on
        wait = 2
    elif name == "discord":  # Apprise allows for a clock that is 10 s off
        wait = 17
    site.failures = [limit]
    send(name, service(name))
    assert (waits, len(accepted(site))) == ([wait], 1)


def test_a_long_wait_for_telegram_leaves_the_alert_pending(site, service, waits):
    site.failures = [{"status": 429, "body": '{"ok": false, "description": "Too Many Requests: retry after 900"}'}]
    with pytest.raises(ChannelDown, match="429"):
        send("telegram", service("telegram"))
    assert waits == []


@pytest.mark.parametrize("silent", [False, True])
def test_pictures_never_make_telegram_ring(site, service, silent):
    send("telegram", service("telegram", silent=silent), PICTURED, PICTURED)
    text, *photos = site.requests
    assert json.loads(text.body)["disable_notification"] is silent
    assert [b'name="disable_notification"\r\n\r\ntrue' in each.body and PNG.data in each.body for each in photos] == [True] * 2  # fmt: skip


@pytest.mark.parametrize("name", ["discord", "telegram"])
@pytest.mark.parametrize("status", [413, 429, 503])
def test_a_picture_that_fails_does_not_repeat_the_text(site, service, name, status):
    site.failures = [None, {"status": status}, {"status": status}]
    send(name, service(name), PICTURED)
    assert [b"Kettle" in request.body for request in site.requests[:2]] == [True, False]
    assert sum(b"Kettle" in request.body for request in site.requests) == 1


def test_a_pushover_emergency_rings_once(site, service):
    send("pushover", service("pushover", priority="emergency"), PICTURED, replace(PICTURED, name="Pot"))
    (request,) = site.requests
    assert all(part in request.body for part in (b"Kettle", b"Pot", PNG.data))


def test_teams_gets_an_adaptive_card_in_which_text_stays_text(site, service):
    send("teams", service("teams"), replace(EVENT, name="[a](http://a.test)"))
    (attachment,) = json.loads(site.requests[0].body)["attachments"]
    runs = [run for block in attachment["content"]["body"] for run in block["inlines"]]
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert ({run["type"] for run in runs}, "+34.90" in runs[1]["text"]) == ({"TextRun"}, True)


@pytest.mark.parametrize(
    ("host", "is_teams"),
    [
        ("prod-12.westeurope.logic.azure.com:443", True),
        ("default1.a2.environment.api.powerplatform.com", True),
        ("azure.a.test", False),
    ],
)
def test_a_workflow_is_known_by_its_address(host, is_teams):
    assert channel("webhook", {"webhook_url": f"https://{host}/workflows/1"})._is_workflow() == is_teams
