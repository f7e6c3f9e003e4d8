import json
import os
import shutil
import sys
import zipfile
from pathlib import Path

import brotli
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import webfresh
from tests.conftest import changes, filtered
from webfresh.compat.changedetection import datastore as source
from webfresh.compat.changedetection.draft import without_variables
from webfresh.compat.changedetection.jsonpath import as_jq
from webfresh.config.plugins import Plugins
from webfresh.config.reader import Reader

URL = "http://127.0.0.1:9/a"  # never fetched
CONFIG = Path("config/webfresh/config.yaml")
TEXT = {"html2text": {"method": "inscriptis", "ignore_links": True}}
SORTED = {"format-json": {"sort_keys": True}}


def put(name, content):
    Path("store", name).parent.mkdir(parents=True, exist_ok=True)
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    data = content.encode() if isinstance(content, str) else content
    Path("store", name).write_bytes(brotli.compress(data, quality=1) if name.endswith(".br") else data)


def store(*watches, old=False, tags=None, requests=None, **application):
    """Watches w1, w2... may have `texts`, their versions, and `page`, the last body."""
    watching = {f"w{number}": {"url": URL, **watch} for number, watch in enumerate(watches, 1)}
    for uuid, watch in watching.items():
        texts = watch.pop("texts", [])
        names = [f"v{number}.txt" + ".br" * (number % 2) for number in range(len(texts))]
        put(f"{uuid}/history.txt", "".join(f"{1000 + number},{name}\r\n" for number, name in enumerate(names)))
        for name, text in zip(names, texts, strict=True):
            put(f"{uuid}/{name}", text)
        if page := watch.pop("page", None):
            put(f"{uuid}/{999 + len(texts)}.html.br", page)
    settings = {"requests": requests, "application": application | ({"tags": tags} if old else {})}
    if old:
        put("url-watches.json", {"settings": settings, "watching": watching})
        return
    for kind, each in (("watch", watching), ("tag", tags or {})):
        for uuid, keys in each.items():
            put(f"{uuid}/{kind}.json", keys)
    put("changedetection.json", {"settings": settings})


def imported(wf, path="store"):
    done = wf("--import-changedetection", path, "--yes")
    assert done.status == 0, done.err
    done.jobs = list(yaml.safe_load_all(Path("jobs.yaml").read_text())) if os.path.exists("jobs.yaml") else []
    return done


def texts():
    with webfresh.History(webfresh.load(config=CONFIG if CONFIG.exists() else None)) as history:
        return [version.text for version in history.versions(1)]


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("source", ["folder", "zip", "zip of the folder"])
def test_a_watch_comes_with_its_history_and_the_first_run_is_quiet(wf, site, old, source):
    page = '<meta charset="latin-1"><nav>{}</nav><div id="news"><li>Café {}<p class="ad">{}</p><p>Updated {}</div>'
    url = site.put("/a.html", page.format(2, "open", 2, 2))
    watch = {
        "url": url, "title": "News", "tags": ["t"], "include_filters": ["#news"], "ignore_text": ["updated"],
        "time_between_check": {"hours": 1, "minutes": 30, "days": None}, "time_between_check_use_default": False,
        "texts": ["* Café shut", "* Café open"], "page": page.format(1, "open", 1, 1), "last_error": False, "body": None,
    }  # fmt: skip
    store(watch, old=old, tags={"t": {"title": "Town", "subtractive_selectors": [".ad"]}})
    path = "store" if source == "folder" else shutil.make_archive("b", "zip", *[["store"], [".", "store"]]["of" in source])  # fmt: skip
    assert imported(wf, path).jobs == [
        {
            "name": "News", "url": url, "tags": ["Town"], "every": "1h30m", "id": "w1", "ignore_whitespace": True,
            "filters": [{"css": {"selector": "#news", "exclude": ".ad"}}, TEXT], "ignore_lines": ["(?i)updated"],
        }
    ]  # fmt: skip
    assert texts() == ["* Café shut", "* Café open"]
    assert wf.statuses() == ["unchanged"]


def test_a_change_since_the_backup_is_reported_without_layout(wf, site):
    url = site.put("/a.html", "<h1>Shop</h1><p>open")
    store({"url": url, "texts": ["  Shop\n\nshut"], "page": "<h1>Shop</h1><p>shut"})
    imported(wf)
    assert changes(wf.one()) == ["-shut", "+open"]


RSS = "<rss><channel><item><title>One</title><guid>1</guid></item></channel></rss>"
OFFER = '<script type="application/ld+json">{"@type": "Product", "offers": {"@type": "Offer", "price": "%s", "priceCurrency": "EUR", "availability": "%s"}}</script>'  # fmt: skip


@pytest.mark.parametrize(
    ("path", "page", "watch"),
    [
        ("a.html", "<h1>A</h1><ul><li><a href=x>b</a></ul><p>at 2", {"texts": ["A\n\n  * b\nat 1"], "ignore_text": ["/at \\d/"]}),
        ("a.json", '{"b": 1, "a": [1, 2]}', {"texts": ["[\n 1,\n 2\n]"], "include_filters": ["json:$.a[*]"]}),
        ("a.json", '{"b": 34.90, "a": 1}', {"texts": ["x"], "page": '{"a": 1, "b": 34.9}'}),
        ("a.html", OFFER % (5, "InStock"), {"texts": ["In Stock: True - Price: 5.0"], "processor": "restock_diff"}),
        ("a.html", OFFER % (5, "InStock"), {"texts": ["x"], "page": OFFER % (5, "InStock"), "include_filters": ["json:$..price"], "content-type": "text/html"}),
        ("a.rss", RSS, {"texts": ["One 1"], "page": RSS.replace("><", "> <")}),
    ],
)  # fmt: skip
def test_the_first_run_is_quiet_whatever_was_kept(wf, site, path, page, watch):
    store({"url": site.put(f"/{path}", page), **watch})
    imported(wf)
    assert wf.statuses() == ["unchanged"]


def test_restock_settings_decide_what_alerts(wf, site):
    url = site.put("/a.html", OFFER % (30, "OutOfStock"))
    store({"url": url, "processor": "restock_diff", "texts": ["other", "In Stock: False - Price: 30"]})
    put("w1/restock_diff.json", {"restock_diff": {"price_change_min": 35, "price_change_max": None}})
    imported(wf)
    assert texts() == ["30\nOutOfStock"]
    statuses = []
    for offer in [(30, "OutOfStock"), (40, "InStock"), (34, "InStock"), (34, "OutOfStock"), (34, "InStock")]:
        site.put("/a.html", OFFER % offer)
        statuses += wf.statuses("--force")
    assert statuses == ["unchanged", "unchanged", "changed", "unchanged", "changed"]


JSON = '{"a": {"b": %s}}'
FROM_JSON = {"include_filters": ["json:$.a.b"], "content-type": "text/html"}


@pytest.mark.parametrize(
    ("watch", "page", "quiet", "news"),
    [
        ({"trigger_text": ["1. buy 2*3 now_or_never"]}, "<h2>1. Buy <a href=x><code>2*3</code></a> <s>%s</s>_or_never</h2>", "then", "now"),
        ({"trigger_text": ["$ 20"]}, "<span>$</span><span>%s</span>", "30", "20"),
        ({}, "<body style='display:none'><p>a<p style='%s'>b", "DISPLAY: none", "color: red"),
        ({"ignore_text": ["beta"], "extract_text": ["/\\d\\.\\d/"]}, "<p>Stable 1.0<p>%s", "Beta 3.0", "Also 3.0"),
        ({"ignore_text": ["/from.*to/s"]}, "<p>a<p>%s from<p>to<p>z", "b", "b<p>"),
        ({"ignore_text": ["/from.*to/s"], "extract_text": ["/\\d/"]}, "<p>1<p>%s from<p>to<p>2", "3", "3<p>"),
        ({"include_filters": ["xpath1://p[re:test(., '^\\d')]"]}, "<p>1<p>%s", "b", "2"),
        ({"include_filters": ["//p[matches(., '^A|matches\\(', 'i')]"]}, "<p>a<p>%s", "b", "a2"),
        (FROM_JSON, JSON, '1, "c": 2', "2"),
        (FROM_JSON, f"jQuery1.done({JSON});", '1, "c": 2', "2"),
        (FROM_JSON, f"<script>a()</script><script>[1]</script><script>{JSON}</script>", '1, "c": 2', "2"),
        (FROM_JSON, f"<html><body><pre>{JSON}</pre>", '1, "c": 2', "2"),
    ],
)  # fmt: skip
def test_a_watch_alerts_when_it_did_there(wf, site, watch, page, quiet, news):
    first = {"1": "1", "DISPLAY: none": "display:none"}.get(quiet.partition(",")[0], "Beta")
    store({"url": site.put("/a.html", page % first), **watch})
    assert "Not carried over" not in imported(wf).out
    statuses = wf.statuses()
    for value in (quiet, news):
        site.put("/a.html", page % value)
        statuses += wf.statuses("--force")
    assert statuses == ["new", "unchanged", "changed"]


def rule(field, operator, value):
    return {"field": field, "operator": operator, "value": value}


@pytest.mark.parametrize(
    ("watch", "keys"),
    [
        ({"paused": True, "notification_muted": True}, {"enabled": False, "notify": []}),
        ({"time_between_check": {"days": 1}, "time_between_check_use_default": True}, {"every": "3h"}),
        ({"method": "POST", "body": "a=1", "headers": {"A": "b"}}, {"method": "POST", "data": "a=1", "headers": {"A": "b"}}),
        ({"url": f"source:{URL}", "css_filter": "b", "tag": "x, y"}, {"url": URL, "filters": [{"css": "b"}], "tags": ["x", "y"]}),
        ({"include_filters": ["/html/body/p", "xpath1://b", "i"]}, {"filters": [{"xpath": "/html/body/p | //b | //i"}, TEXT]}),
        ({"include_filters": ["jq:.env", "json:b"]}, {"filters": [{"jq": {"query": "(.env), (.b)", "embedded": True}}, SORTED]}),
        ({"content_type": "text/plain", "extract_text": ["/v(\\d)/", "a.b"], "sort_text_alphabetically": True}, {"filters": [{"re.findall": {"pattern": "(?i)v(\\d)|(a\\.b)", "repl": "\\1\\2"}}, "sort"]}),
        ({"conditions": [rule("page_filtered_text", "!in", "")]}, {"alert_if": None}),
        ({"trigger_text": ["on sale", "/A/m"], "text_should_not_be_present": ["$0"]}, {"alert_if": {"all": [{"present": "(?i:on sale)|(?m:A)"}, {"absent": "(?i)\\$0"}]}}),
        ({"conditions": [rule("None", "None", ""), rule("extracted_number", "<", "5")]}, {"alert_if": {"below": 5}}),
        ({"conditions": [rule("page_filtered_text", "in", "a"), rule("page_filtered_text", "in", "b")], "conditions_match_logic": "ANY"}, {"alert_if": {"present": "a|b"}}),
        ({"filter_text_removed": False}, {"additions_only": True}),
        ({"fetch_backend": "html_webdriver", "webdriver_delay": 2}, {"use_browser": True, "wait_for_timeout": 2}),
    ],
)  # fmt: skip
def test_what_is_carried_over(wf, watch, keys):
    store(watch)
    done = imported(wf)
    assert {name: done.jobs[0].get(name) for name in keys} == keys
    assert "Not carried over" not in done.out


@pytest.mark.parametrize(
    ("watch", "said", "enabled"),
    [
        ({"url": URL + "/{% now 'utc' %}"}, "the Jinja in its URL", False),
        ({"proxy": "tor"}, "the proxy 'tor'", False),
        ({"include_filters": ["xpath:tokenize(//a, 'b')"]}, "is not valid XPath", False),
        ({"include_filters": ["//p[ends-with(., 'b')]"]}, "has no ends-with()", False),
        ({"include_filters": ["json:$.a + $.b"]}, "write it as a jq filter", False),
        ({"include_filters": ['jq:"\\(env.HOME)"']}, "reads the environment", False),
        ({"include_filters": ["jq:$ENV"]}, "reads the environment", False),
        ({"browser_steps": [{"operation": "Dance"}]}, "the browser step 'Dance'", False),
        ({"ignore_text": ["/(/"]}, "not a valid regular expression", True),
        ({"include_filters": ["b"], "processor": "text_json_diff", "content_type": "text/plain"}, "its selectors", True),
        ({"llm_intent": "only prices"}, "'only prices', as the config has no `model`", True),
        ({"time_between_check": {"hours": 1}, "time_schedule_limit": {"enabled": True}}, "its days and hours", True),
        ({"conditions": [rule("word_count", ">", "5"), rule("page_filtered_text", "in", "b")], "conditions_match_logic": "ANY"}, "page_filtered_text in b", True),
        ({"notification_urls": ["post://127.0.0.1:9/hunter2"]}, "a post:// notification URL", True),
    ],
)  # fmt: skip
def test_what_is_not_carried_over_is_listed_by_watch(wf, watch, said, enabled):
    store({"title": "Odd", **watch}, {"title": "Plain"})
    done = imported(wf)
    assert any(line.startswith("  Odd") and said in line for line in done.out.splitlines()), done.out
    assert [job.get("enabled", True) for job in done.jobs] == [enabled, True]
    assert "hunter2" not in done.out
    assert "alert_if" not in done.jobs[0]


def test_ai_rules_are_carried_over_if_there_is_a_model(wf):
    wf.config(model={"url": "http://127.0.0.1:9/v1", "name": "m"})
    store({"llm_intent": "only prices", "llm_change_summary": "briefly", "trigger_text": ["a"]})
    (job,) = imported(wf).jobs
    assert (job["alert_if"], job["summarize"]) == ({"all": [{"present": "(?i)a"}, {"about": "only prices"}]}, True)


def test_a_tags_ai_intent_and_header_file_are_taken(wf):
    wf.config(model={"url": "http://127.0.0.1:9/v1", "name": "m"})
    store({"tags": ["t"]}, tags={"t": {"title": "Mein Büro", "llm_intent": "only prices"}})
    put("headers-meinbüro.txt", "X-City: Köln")
    (job,) = imported(wf).jobs
    assert (job["alert_if"], job["headers"]) == ({"about": "only prices"}, {"X-City": "Köln"})


def test_a_watch_that_cannot_be_used_stops_no_other(wf):
    store({"url": "file:///a"}, {"title": ["x"]}, {}, {"url": "http://"}, {"title": "Plain"})
    put("w3/watch.json", "{")
    done = imported(wf)
    assert [job["id"] for job in done.jobs] == ["w5"]
    assert done.out.count("passed over") == 4


def test_imported_text_is_never_a_variable(wf, site, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    site.put("/a", "a")
    text = "${TOKEN} $${TOKEN}"
    store({"url": site.origin + "/a?${TOKEN}", "method": "POST", "body": text, "headers": {"A": text}, "notification_urls": [f"json://{site.host}/${{TOKEN}}"]})  # fmt: skip
    imported(wf)
    wf()
    assert site.requests[0].headers["A"] == text
    assert len(site.requests) == 2
    assert "hunter2" not in str([(each.path, each.body) for each in site.requests])


@given(st.lists(st.sampled_from(["$", "{", "}", "A", "${A}", "é"])).map("".join))
def test_escaped_text_is_read_back_as_it_was(text):
    assert Reader({}, Plugins()).expand(without_variables(text)) == text


def test_settings_files_and_tags_reach_the_watch(wf):
    proxies = {"extra_proxies": [{"proxy_name": "p", "proxy_url": "http://127.0.0.1:9"}]}
    store({"headers": {"a": "1", "B": "1"}}, {"url": URL + "b", "proxy": "no-proxy"}, tags={"t": {"title": "My tag", "url_match_pattern": "*/A"}}, requests=proxies)  # fmt: skip
    put("headers-mytag.txt", "# remark: no\nA: 2\n")
    put("url-watches.json", {"watching": {"stale": {"url": URL}}})
    first, second = imported(wf).jobs
    assert (first["tags"], first["headers"], first["proxy"]) == (["My tag"], {"A": "2", "B": "1"}, "http://127.0.0.1:9")
    assert second.keys().isdisjoint(("tags", "headers", "proxy"))


@pytest.mark.parametrize(
    "before",
    ["", "# mine\nmax_workers: 2", "report:\r\n    stdout: {color: false}\r\n", "report:  # mine\n  apprise:\n   json: json://127.0.0.1:9/0\n", "report:\n"],
)  # fmt: skip
def test_notification_urls_become_channels(wf, before):
    CONFIG.parent.mkdir(parents=True)
    CONFIG.write_bytes(before.encode())
    own, usual = "json://127.0.0.1:9/1", "json://127.0.0.1:9/2"
    store({"notification_urls": [own]}, {}, notification_urls=[usual])
    jobs = imported(wf).jobs
    urls = yaml.safe_load(CONFIG.read_text())["channels"]
    assert [[urls[name] for name in job["notify"]] for job in jobs] == [[own], [usual]]
    assert set(before.splitlines()) <= set(CONFIG.read_text().splitlines())


def test_a_muted_watch_keeps_its_channel_for_later(wf):
    store({"notification_urls": ["json://127.0.0.1:9/1"], "notification_muted": True})
    assert imported(wf).jobs[0]["notify"] == []
    assert "json://127.0.0.1:9/1" in CONFIG.read_text()


def test_a_config_that_cannot_take_channels_stops_the_import_before_it_writes(wf):
    CONFIG.parent.mkdir(parents=True)
    CONFIG.write_text("_shared: &shared {a: 'json://127.0.0.1:9/0'}\nchannels: *shared\n")
    store({"notification_urls": ["json://127.0.0.1:9/1"]})
    assert "channels cannot be added here" in wf("--import-changedetection", "store", "-y").err
    assert not Path("jobs.yaml").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="no modes")
def test_new_files_are_private(wf):
    store({"notification_urls": ["json://127.0.0.1:9/1"]})
    imported(wf)
    assert {path.stat().st_mode & 0o777 for path in (CONFIG, Path("jobs.yaml"))} == {0o600}


def test_nothing_is_written_without_a_yes(wf):
    store({"texts": ["a"]})
    done = wf("--import-changedetection", "store")
    assert (done.status, done.out) == (1, "To add to jobs.yaml: 1 job, with history.\nNothing was changed. To go ahead, add --yes.\n")  # fmt: skip
    assert os.listdir() == ["store"]


def test_the_channels_can_be_declined(wf, monkeypatch):
    answers = iter("yn")
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda _: next(answers))
    store({"notification_urls": ["json://127.0.0.1:9/1"]})
    assert wf("--import-changedetection", "store").status == 0
    assert not CONFIG.exists()
    assert "notify" not in Path("jobs.yaml").read_text()


def test_a_repeat_adds_only_what_is_missing_and_the_source_stays(wf):
    def source():
        return {path: path.read_bytes() for path in Path("store").rglob("*") if path.is_file()}

    store({"texts": ["a", "b"], "notification_urls": ["json://127.0.0.1:9/1"]})
    before, first, config = source(), imported(wf), CONFIG.read_text()
    assert imported(wf).jobs == first.jobs
    assert (texts(), source(), CONFIG.read_text()) == (["a", "b"], before, config)
    Path("jobs.webfresh.db").unlink()
    imported(wf)
    assert texts() == ["a", "b"]


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_no_path_leads_out_of_the_datastore(wf, home):
    Path("private.txt").write_text("hunter2")
    store({"texts": ["a"], "history": {"1": "../../private.txt", "2": str(home / "private.txt"), "3": "link.txt", "4": "/datastore/w1/v0.txt"}}, old=True)  # fmt: skip
    Path("store/w1/link.txt").symlink_to(home / "private.txt")
    index = json.loads(Path("store/url-watches.json").read_text())
    index["watching"][".."] = {"url": URL, "history": {"1": "private.txt"}}
    put("url-watches.json", index)
    assert imported(wf).out.count("lies outside the datastore") == 2
    assert b"hunter2" not in wf.everything_stored()
    assert texts() == ["a"]


def test_a_version_past_the_limit_is_named_and_left_out(wf):
    store({"texts": ["a", b"b" * 32_000_001]})
    assert "v1.txt.br: it is larger than 32 MB" in imported(wf).out
    assert texts() == ["a"]


def test_a_zip_that_unpacks_to_too_much_is_refused(wf, monkeypatch):
    monkeypatch.setattr(source, "ALLOWANCE", 1000)
    with zipfile.ZipFile("b.zip", "w", zipfile.ZIP_DEFLATED) as backup:
        backup.writestr("changedetection.json", "{}" + " " * 1_000_000)
    assert "unpacks to over 100 times its size" in wf("--import-changedetection", "b.zip", "-y").err


@pytest.mark.parametrize(
    ("path", "said"),
    [("gone", "No such file"), ("store/w1/watch.json", "neither a whole zip"), ("store/w1", "has no changedetection.json"), ("store", "settings cannot be read")],
)  # fmt: skip
def test_what_is_no_datastore_is_refused(wf, path, said):
    store({})
    put("changedetection.json", "[1]")
    done = wf("--import-changedetection", path, "-y")
    assert (done.status, said in done.err) == (2, True)


@pytest.mark.parametrize(
    ("path", "values"),
    [
        ("$['a b'][-1].n", [3]),
        ("'a b'[0:2].n", [1, 2]),
        ("$..n", [1, 2, 3, 4]),
        ("$.c-d.*", [4]),
        ("$.'a b'[?(@.n > 1 & @.s == 'x]')].n", [2]),
        ("$.'a b'[?(@.s =~ '^y')].n", [3]),
        ("$.'a b'[?(@.s)].n", [2, 3]),
    ],
)
def test_json_paths(path, values):
    document = {"a b": [{"n": 1}, {"n": 2, "s": "x]"}, {"n": 3, "s": "yy"}], "c-d": {"n": 4}}
    assert list(map(json.loads, filtered(json.dumps(document), {"jq": as_jq(path)}).split())) == values


def test_browser_steps_do_what_they_did(wf, site, browser):
    page = """<input id=i><input id=a type=checkbox><input id=b type=checkbox checked><select><option>p<option value=2>q</select>
    <button onclick="o.textContent = [i.value, a.checked, b.checked, document.querySelector('select').value]">Go</button><p id=o></p><p class=x>ad"""
    steps = [
        ("Goto site", "", ""), ("Enter text in field", "/html/body/input[1]", "hi"), ("Check checkbox", "#a", ""),
        ("Uncheck checkbox", "#b", ""), ("Select by label", "select", "q"), ("Click element containing text", "", "Go"),
        ("Wait for text in element", "#o", "hi"), ("Remove elements", ".x", ""), ("Scroll down", "", ""), ("Choose one", None, None),
    ]  # fmt: skip
    steps = [dict(zip(("operation", "selector", "optional_value"), step, strict=True)) for step in steps]
    store({"url": site.put("/a.html", page), "browser_steps": steps, "include_filters": ["p"]})
    imported(wf)
    assert wf("--test", 1).out == "hi,true,false,2\n"
