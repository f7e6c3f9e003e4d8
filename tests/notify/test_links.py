"""An alert links to its diff."""

import json
import re
from pathlib import Path
from urllib.parse import unquote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.notify.test_hosted import SERVICES, accepted, service  # noqa: F401
from tests.notify.test_services import EVENT, channel
from webfresh.model.changes import Change, Hunk
from webfresh.model.settings import Style
from webfresh.notify.messages import Composer
from webfresh.report import html

APP = "https://home.test/watch"
LINK = rf"{APP}/jobs/\w+-\d+/changes/2"


def change_pages(wf, site, count=1, text="new"):
    for body in ("old", text):
        wf.jobs(*({"name": f"Job {number}", "url": site.put(f"/{number}", body)} for number in range(count)))
        done = wf()
    return done


@pytest.mark.parametrize("name", SERVICES)
def test_every_service_gets_the_link(wf, site, service, name):  # noqa: F811
    wf.config(report={name: service(name)}, public_url=APP, display={"new": False})
    done = change_pages(wf, site)
    (request,) = accepted(site)
    assert re.search(LINK, unquote_plus(request.body.decode())) and re.search(LINK, done.out)


def test_the_link_is_a_field_for_templates_and_programs(wf, site):
    named = {
        "a": {"url": site.answer("/a", 200), "template": "{{ diff_url }}"},
        "b": {"url": site.answer("/b", 200), "format": "json"},
    }
    wf.config(channels=named, public_url=APP, display={"new": False})
    change_pages(wf, site)
    assert re.fullmatch(LINK, json.loads(site.asked("/a")[0].body)["text"].strip())
    assert re.fullmatch(LINK, json.loads(site.asked("/b")[0].body)["events"][0]["diff_url"])


def test_a_mail_has_the_link():
    page, _ = html.mail([replace(EVENT, diff_url=f"{APP}/a?b&c")], Style(), "A title")
    assert f'href="{APP}/a?b&amp;c"' in page


def test_with_only_the_site_the_link_leads_to_the_change_there(wf, site):
    wf.config(html=str(Path("out").absolute()), site_url=f"{APP}/")
    path, anchor = re.search(rf"{APP}/(\S+)#(\S+)", change_pages(wf, site).out).groups()
    assert f'id="{anchor}"' in Path("out", path).read_text()


@pytest.mark.parametrize("count", [1, 3, 60])
def test_a_chat_gets_one_message_with_a_way_to_the_rest(wf, site, service, count):  # noqa: F811
    wf.config(report={"discord": service("discord")}, public_url=APP, display={"new": False})
    change_pages(wf, site, count, "".join(f"line {number}\n" for number in range(500)))
    (request,) = accepted(site)
    text = json.loads(request.body)["content"]
    rest = re.search(rf"And (\d+) changed: {APP}/\s*$", text) or [0, 0]
    assert len(text) <= 2000 and len(set(re.findall(LINK, text))) + int(rest[1]) == count


@given(st.lists(st.tuples(st.text(max_size=80), st.text(min_size=1), st.integers(1, 400)), min_size=1, max_size=12))
def test_a_cut_message_fits_and_keeps_a_link(alerts):
    composer = Composer(channel("slack", {"webhook_url": "http://a.test/", "max_message_length": 700}), Style(), APP)
    events = [
        replace(EVENT, name=name, diff_url=f"{APP}/{at}", change=Change([Hunk(0, 0, [f"+{line}"] * count)]))
        for at, (name, line, count) in enumerate(alerts)
    ]
    fitted, spans = composer.pack(events)
    text = composer.compose(fitted).text
    assert (spans, len(text.encode()) <= 700, APP in text) == ([range(len(events))], True, True)
