import json
import sys
from pathlib import Path
from urllib.parse import parse_qs
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import webfresh
from tests.notify.test_services import EVENT, channel, send
from webfresh.errors import ChannelDown
from webfresh.model.changes import Change
from webfresh.model.entries import Entry
from webfresh.model.settings import Style
from webfresh.util.text import printable

HOOK = {"webhook_url": "http://a.test/"}
TEXTS = st.text(st.sampled_from("\"\\`&=+%<>{}'\n\0 aé😀"), min_size=1)


def body(keys, *events, name="webhook"):
    return channel(name, HOOK | keys).body(events or [EVENT], Style())


def test_a_template_makes_each_alert_of_a_run(wf, site):
    wf.config(report={"webhook": {"webhook_url": site.answer("/hook", 200), "template": "{{ status }}: {{ name }}"}})
    wf.jobs({"name": "A", "url": site.put("/a", "a")})
    wf()
    assert json.loads(site.asked("/hook")[0].body) == {"text": "new: A\n"}


def test_loops_work_on_every_kind_of_alert():
    feed = replace(EVENT, change=Change(entries=[Entry("1", "One", "", "", ""), Entry("2", "Two", "", "", "")]))
    template = "{{ name }}{% for entry in entries %} {{ entry.title }}{% endfor %}{{ entries[5].link }}{{ diff[:3] }}"
    assert body({"template": template}, feed, replace(EVENT, change=None)) == "Kettle One Two\nKettle\n"


def test_an_alert_for_which_the_template_is_empty_is_still_sent():
    assert "Kettle" in body({"template": "{% if status == 'error' %}{{ message }}{% endif %}"})


@given(TEXTS)
def test_any_text_stays_one_value_in_json(text):
    template = '{"a": "\\"<{{ note }}>", "b": {{ note }}, "c": {{ [note] | tojson }}, "d": "{{ note | tojson }}"}'
    found = json.loads(body({"format": "json", "body": template}, replace(EVENT, note=text)))
    assert found == {"a": f'"<{text}>', "b": text, "c": [text], "d": json.dumps(text, ensure_ascii=False)}


@given(TEXTS)
def test_any_text_stays_one_value_in_a_form(text):
    keys = {"format": "json", "headers": {"content-type": "application/x-www-form-urlencoded"}, "body": "a={{ note }}"}
    assert parse_qs(body(keys, replace(EVENT, note=text))) == {"a": [text]}


@given(TEXTS)
def test_any_text_stays_text_in_xml(text):
    keys = {"format": "json", "headers": {"Content-Type": "text/xml"}, "body": "<a b='{{ note }}'>{{ note }}</a>"}
    assert ElementTree.fromstring(body(keys, replace(EVENT, note=text))).text == printable(text)


@pytest.mark.parametrize(
    ("name", "template", "expected"),
    [
        ("slack", "<{{ location }}|{{ note }}>", "<https://a.test/kettle|@\u200ball &lt;\u200b!here&gt; *a* `b`>"),
        ("mattermost", "**{{ note }}**", "**@\u200ball \\<\u200b!here\\> \\*a\\* \\`b\\`**"),
        ("mattermost", "`{{ note }}`", "`@\u200ball <\u200b!here> *a* \u02cbb\u02cb`"),
        ("webhook", "@here {{ note }}", "@here @\u200ball <\u200b!here> *a* `b`"),
    ],
)
def test_in_chat_only_the_template_is_markup(name, template, expected):
    event = replace(EVENT, note="@all <!here> *a* `b`")
    assert body({"template": template}, event, name=name) == f"{expected}\n"
    assert json.loads(body({"body": json.dumps([template])}, event, name=name)) == [expected]


def test_a_request_with_its_own_method_headers_and_body(site, monkeypatch):
    monkeypatch.setenv("TOKEN", 'a{{"b')
    keys = {
        "webhook_url": site.answer("/hook", 200),
        "method": "PUT",
        "headers": {"Authorization": "Bearer ${TOKEN}", "Title": "{{ name }}"},
        "body": '{"token": "${TOKEN}", "tags": {{ tags }}}',
    }
    send("webhook", keys, replace(EVENT, name="A\nX: 1", tags=("a",)), EVENT)
    assert [(each.method, each.headers["Title"], json.loads(each.body)["tags"]) for each in site.requests] == [
        ("PUT", "A X: 1", ["a"]),
        ("PUT", "Kettle", []),
    ]
    last = site.requests[-1]
    assert (last.headers["Authorization"], json.loads(last.body)["token"]) == ('Bearer a{{"b', 'a{{"b')


def test_a_body_over_events_takes_many_alerts_at_once(site):
    template = '{"names": {{ events | map(attribute="name") | list }}, "text": "{{ text }}"}'
    send("webhook", {"webhook_url": site.answer("/", 200), "body": template, "template": "{{ status }}"}, EVENT, EVENT)
    assert [json.loads(each.body) for each in site.requests] == [
        {"names": ["Kettle"] * 2, "text": "changed\nchanged\n"}
    ]


def test_json_events_have_a_summary():
    event = replace(EVENT, change=replace(EVENT.change, summary="39.50 → 34.90"))
    assert json.loads(body({"format": "json"}, event))["events"][0]["summary"] == "39.50 → 34.90"


def test_a_sites_text_is_never_a_commands_option():
    command = [sys.executable, "-c", "import sys; open('got', 'w').write(sys.argv[1])", "{text}"]
    send("run_command", {"command": command, "template": "{{ note }}"}, replace(EVENT, note="--help"))
    assert Path("got").read_text() == " --help\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{{ nmae }}", "unknown field 'nmae'"),
        ("{% if message %}{{ entries[0].titel }}{% endif %}", "unknown field 'titel'"),
        ("{% if message %}{{ name | shout }}{% endif %}", "unknown filter 'shout'"),
        ("{{ name.__class__ }}", "unknown field '__class__'"),
        ("{% include 'config.yaml' %}", "a template takes if, for"),
        ("{{ name }", "not a valid template"),
    ],
)
def test_a_mistake_is_named_with_its_line(line, message):
    Path("config.yaml").write_text(
        f"report:\n  slack:\n    webhook_url: http://a.test\n    template: |\n      a\n      {line}\n"
    )
    Path("jobs.yaml").write_text("http://a.test/")
    with pytest.raises(webfresh.ConfigError, match=f"config.yaml:6: slack: template: .*{message}"):
        webfresh.load(config="config.yaml")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"body": "text={{ name }}"}, "does not make valid JSON"),
        ({"body": "a", "headers": {"Content-Type": "multipart/form-data"}}, "cannot be escaped"),
        ({"body": "{{ name }}", "separate": False}, "loop over `events`"),
        ({"format": "json", "template": "a"}, "would not be used"),
        ({"template": "{{ name + 1 }}"}, "the template failed"),
        ({"headers": {"A": "{{ nmae }}"}}, "unknown field"),
        ({"headers": {"A": "${WEBFRESH_UNSET}"}}, "is not set"),
    ],
)
def test_keys_that_cannot_work_are_refused(keys, message):
    with pytest.raises(webfresh.ConfigError, match=message):
        body(keys)


def test_a_template_that_fails_later_leaves_the_alert_pending():
    with pytest.raises(ChannelDown, match="config:1: the template failed"):
        body({"template": "{{ 1 / tags | length }}"})
