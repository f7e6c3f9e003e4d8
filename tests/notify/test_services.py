"""What each service receives, as its API documents it."""

import json
from urllib.parse import parse_qs, unquote

import pytest
from msgspec.structs import replace

import webfresh
from webfresh.errors import ChannelDown
from webfresh.model.changes import Change, Event, Hunk
from webfresh.model.images import Encoded, Picture
from webfresh.model.settings import Style
from webfresh.notify import push, sending
from webfresh.notify.messages import Composer

CHANGE = Change([Hunk(0, 0, ["-39.50", "+34.90"])])
EVENT = Event("changed", "Kettle", "https://a.test/kettle", 0, change=CHANGE)
PNG = Encoded(b"\x89PNG marked", "image/png")
PICTURE = Picture(before=PNG, after=PNG, marked=PNG, width=1, height=1, regions=[], sentence="1 region")
PICTURED = replace(EVENT, change=replace(CHANGE, picture=PICTURE))


def channel(name, keys):
    (only,) = webfresh.build(["http://a.test/"], database="unused", config={"report": {name: keys}}).channels
    return only.section


def send(name, keys, *events):
    composer = Composer(section := channel(name, keys), Style())
    fitted, spans = composer.pack(events or [EVENT])
    for span in spans:
        section.send(composer.compose(fitted[span.start : span.stop]))


@pytest.fixture
def api(site):
    site.fallback = lambda request: request.reply(
        '{"room_id": "!resolved", "user_id": "@me:a.test", "content_uri": "mxc://a.test/1"}'
    )
    return site


def matrix(api, room, prefix=""):
    return {"homeserver": api.origin + prefix, "access_token": "syt_1", "room_id": room}


@pytest.mark.parametrize(("room", "prefix"), [("!a-b_C", ""), ("!id:a.test:8448", "/"), ("!id:a.test", "/matrix")])
def test_matrix_gets_one_request_for_the_room_as_written(api, room, prefix):
    send("matrix", matrix(api, room, prefix))
    (request,) = api.requests
    path = f"{prefix.rstrip('/')}/_matrix/client/v3/rooms/{room}/send/m.room.message"
    assert (request.method, unquote(request.path.rpartition("/")[0])) == ("PUT", path)
    assert (request.headers["Authorization"], "+34.90" in json.loads(request.body)["body"]) == ("Bearer syt_1", True)


@pytest.mark.parametrize("alias", ["#news:a.test", "#news"])
def test_a_matrix_alias_is_resolved(api, alias):
    send("matrix", matrix(api, alias))
    lookup, message = (unquote(request.path) for request in api.requests[-2:])
    assert (lookup, message.split("/")[5]) == ("/_matrix/client/v3/directory/room/#news:a.test", "!resolved")


def test_a_matrix_alias_is_never_created(api):
    api.answer("/_matrix/client/v3/directory/room/%23typo%3Aa.test", 404)
    with pytest.raises(ChannelDown, match="404"):
        send("matrix", matrix(api, "#typo:a.test"))
    assert len(api.requests) == 1


def test_a_matrix_invitation_is_accepted(api):
    api.fallback = lambda request: request.reply('{"room_id": "!a"}', 403 if len(api.requests) == 1 else 200)
    send("matrix", matrix(api, "!a"))
    assert [request.path.split("/")[4] for request in api.requests] == ["rooms", "join", "rooms"]


@pytest.mark.parametrize(("written", "sent"), [("urgent", 5), ("min", 1), (4, 4)])
def test_ntfy_gets_the_priority_that_was_written(api, written, sent):
    priorities = {"default": "low", "changed": written}
    send("ntfy", {"topic_url": f"{api.origin}/ntfy/news", "authorization": "Bearer tk_1", "priorities": priorities})
    (request,) = api.requests
    fields = json.loads(request.body)
    assert (request.path, request.headers["Authorization"]) == ("/ntfy/", "Bearer tk_1")
    assert (fields["topic"], fields["priority"], "+34.90" in fields["message"]) == ("news", sent, True)


@pytest.mark.parametrize("priority", [None, 0, 1, 4, 10])
def test_gotify_gets_the_priority_that_was_written(api, priority):
    send("gotify", {"server_url": f"{api.origin}/gotify/", "token": "T0ken", "priority": priority, "title": "Hello"})
    (request,) = api.requests
    fields = json.loads(request.body)
    assert (request.path, request.headers["X-Gotify-Key"]) == ("/gotify/message", "T0ken")
    assert (fields.get("priority"), fields["title"]) == (priority, "Hello")


def test_ifttt_gets_three_values_for_each_alert(api, monkeypatch):
    monkeypatch.setattr(push, "IFTTT", api.origin)
    send("ifttt", {"key": "key1", "event": "news"}, EVENT, replace(EVENT, kind="error"))
    assert [json.loads(request.body) for request in api.asked("/trigger/news/with/key/key1")] == [
        {"value1": kind, "value2": "Kettle", "value3": "https://a.test/kettle"} for kind in ("changed", "error")
    ]


def test_ifttt_gets_the_report_if_alerts_are_not_separate(api, monkeypatch):
    monkeypatch.setattr(push, "IFTTT", api.origin)
    send("ifttt", {"key": "k", "event": "e", "separate": False, "subject": "News"}, EVENT, replace(EVENT, name="Pot"))
    (values,) = (json.loads(request.body) for request in api.requests)
    assert (values["value1"], "Kettle" in values["value2"], "Pot" in values["value2"]) == ("News", True, True)


def test_ntfy_takes_a_login_in_its_url(api):
    send("ntfy", {"topic_url": f"http://me:secret@{api.host}/news"})
    assert api.requests[0].headers["Authorization"] == "Basic bWU6c2VjcmV0"


def test_slack_gets_blocks_that_it_takes(api, waits):
    long = replace(EVENT, change=Change([Hunk(0, 0, [f"+line {number}" for number in range(3000)])]))
    send("slack", {"webhook_url": api.origin, "rich_text": True}, long)
    (block,) = json.loads(api.requests[0].body)["blocks"]
    assert 5000 < len(block["elements"][0]["elements"][0]["text"]) <= 10_000


def test_slack_gets_parts_that_it_leaves_whole(api, waits):
    long = replace(EVENT, change=Change([Hunk(0, 0, [f"+line {number}" for number in range(4000)])]))
    send("slack", {"webhook_url": api.origin, "max_message_length": 40_000}, long, long)
    texts = [json.loads(request.body)["text"] for request in api.requests]
    assert [(len(text) <= 4000, text.count("```")) for text in texts] == [(True, 2)] * 2


def test_slack_gets_a_message_a_second_after_a_short_burst(api, waits):
    send("slack", {"webhook_url": api.origin, "separate": True}, *[EVENT] * (sending.BURST + 3))
    assert (waits, len(api.requests)) == ([1, 1, 1], sending.BURST + 3)


@pytest.mark.parametrize("name", ["webhook", "apprise"])
def test_a_rate_limit_is_waited_for(api, waits, name):
    api.fallback = lambda request: request.reply("", 429 if len(api.requests) == 1 else 200, Retry_After=2)
    send(name, {"webhook_url": api.origin} if name == "webhook" else f"json://{api.host}")
    assert (waits, [request.status for request in api.requests]) == ([2], [429, 200])


@pytest.mark.parametrize(("retry_after", "expected"), [(3600, []), (25, [25, 25]), (None, [2, 4, 8])])
def test_a_long_rate_limit_leaves_the_alert_pending(api, waits, retry_after, expected):
    with pytest.raises(ChannelDown, match="429"):
        send("webhook", {"webhook_url": api.answer("/hook", 429, Retry_After=retry_after)})
    assert waits == expected


def test_matrix_gets_a_picture(api):
    send("matrix", matrix(api, "!a"), PICTURED)
    _, upload, image = api.requests
    assert (upload.path, upload.body, upload.headers["Content-Type"]) == (
        "/_matrix/media/v3/upload",
        PNG.data,
        "image/png",
    )
    assert (json.loads(image.body)["msgtype"], json.loads(image.body)["url"]) == ("m.image", "mxc://a.test/1")


def test_ntfy_gets_a_picture_or_else_the_text(api):
    send("ntfy", {"topic_url": f"{api.origin}/news"}, PICTURED)
    (request,) = api.requests
    assert (request.body, "Kettle" in parse_qs(request.path.partition("?")[2])["message"][0]) == (PNG.data, True)
    send("ntfy", {"topic_url": api.answer("/news", 400)}, PICTURED)
    assert "Kettle" in json.loads(api.asked("/")[0].body)["message"]


def test_apprise_gets_a_picture_or_else_the_text(api):
    api.fallback = lambda request: request.reply("", 413 if b"change-1.png" in request.body else 200)
    send("apprise", f"json://{api.host}", PICTURED)
    assert [len(json.loads(request.body)["attachments"]) for request in api.requests] == [1, 0]


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        ("matrix", {"homeserver": "http://a.test", "access_token": "t", "room_id": "news"}, "should be an id"),
        ("ntfy", {"topic_url": "http://a.test/"}, "should end in the topic"),
        ("ntfy", {"topic_url": "http://a.test/a", "priorities": {"new": "urgnt"}}, "did you mean 'urgent'"),
        ("run_command", {"command": ["tell.CMD", "{text}"]}, "batch file"),
        ("webhook", {"webhook_url": "http://a.test/", "every": "auto"}, "auto is for jobs"),
    ],
)
def test_keys_that_cannot_work_are_refused(name, keys, message):
    with pytest.raises(webfresh.ConfigError, match=message):
        channel(name, keys)


def test_every_reaches_each_part():
    assert channel("telegram", {"bot_token": "1:a", "chat_id": 1, "every": "1d"}).every == 86400
