import json
import re
import sys
from pathlib import Path

import pytest
import yaml

JOBS = ["Senior nurse for the night ward", "Cook in the staff canteen", "Driver of the mobile library", "Head gardener for the north site"]  # fmt: skip
NEWS = ["The new wing opens to patients", "Our volunteers win a county award", "Parking is free on weekends"]


def vacancies(count=4):
    rows = (f"<li><a href='/jobs/{n}'>{role}</a> <span>Full time, by {n + 1} May 2031</span></li>" for n, role in enumerate(JOBS[:count]))  # fmt: skip
    return f"<html><title>Hospital</title><h1>Hospital</h1><ul class=vacancies>{''.join(rows)}</ul>"


def two_lists():
    cards = (f"<div class=story><h3><a href='https://news.test/s?id={n}'>{title}</a></h3><p>{n + 1} April 2031</p></div>" for n, title in enumerate(NEWS))  # fmt: skip
    return f"{vacancies()}<section id=news>{''.join(cards)}</section>"


@pytest.mark.parametrize("count", [2, 3, 4])
def test_add_offers_a_short_list(wf, site, count):
    wf("--jobs", "jobs.yaml", "--add", site.put("/a.html", vacancies(count)), "--yes")
    assert "items" in Path("jobs.yaml").read_text()


def test_add_shows_both_lists_and_takes_the_one_that_is_chosen(wf, site, monkeypatch):
    answers = iter(["y", "7", "2"])
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda _: next(answers))
    shown = wf("--jobs", "jobs.yaml", "--add", site.put("/a.html", two_lists())).out
    assert JOBS[0] in shown and NEWS[0] in shown
    assert wf("--test", 1).out.startswith(re.search(r"2\. \d items: (.*?);", shown)[1])


def test_no_price_is_offered_for_a_list_that_says_not_available(wf, site):
    rows = "".join(
        f"<tr><td><a href='/m/{n}'>{n} May 2031</a><td>{JOBS[n]}<td>12.00<td>Not available" for n in range(4)
    )
    shown = wf("--jobs", "jobs.yaml", "--add", site.put("/a.html", f"<html><h1>Meetings</h1><table>{rows}</table>")).out
    assert "[items]" in shown and "price" not in shown


def as_json():
    vacancies = [{"id": n, "title": title, "url": f"/jobs/{n}"} for n, title in enumerate(JOBS)]
    return json.dumps({"jobs": vacancies, "news": [{"headline": title, "link": f"/s/{n}", "date": "2031-04-01"} for n, title in enumerate(NEWS)]})  # fmt: skip


@pytest.mark.parametrize("body", [two_lists(), as_json()], ids=["html", "json"])
def test_test_says_how_to_watch_the_other_list(wf, site, body):
    url = site.put("/a", body)
    wf.jobs({"url": url, "filters": ["items"]})
    first = wf("--test", 1)
    wf.jobs({"url": url, **yaml.safe_load(first.err.partition("instead: ")[2])})
    second = wf("--test", 1)
    assert {first.out.partition("\n")[0], second.out.partition("\n")[0]} == {JOBS[0], NEWS[0]}
    assert not second.err


@pytest.mark.parametrize("body", [two_lists(), as_json()], ids=["html", "json"])
def test_the_first_check_tells_of_a_close_choice_once(wf, site, body):
    wf.jobs({"url": site.put("/a", body), "filters": ["items"]})
    first = wf().out
    assert JOBS[0] in first and NEWS[0] in first and "To watch that instead: filters:" in first
    site.put("/a", body.replace("Cook", "Baker"))
    assert "another" not in wf().out


@pytest.mark.parametrize("body", [vacancies(), '{"id": 1, "title": "Cook"}\n{"id": 2, "title": "Nurse"}'])
def test_the_first_check_is_quiet_about_a_single_list(wf, site, body):
    wf.jobs({"url": site.put("/a", body), "filters": ["items"]})
    assert json.loads(wf("--json").out)["notice"] is None


def test_test_is_quiet_about_a_single_list(wf, site):
    wf.jobs({"url": site.put("/a", vacancies()), "filters": ["items"]})
    assert not wf("--test", 1).err


def test_yes_does_not_guess_between_a_list_and_a_price(wf, site):
    page = vacancies().replace("</h1>", "</h1><p class=price>$34.90</p>")
    shown = wf("--jobs", "jobs.yaml", "--add", site.put("/a.html", page), "--yes").out
    assert "a list and a price" in shown and "- content" in Path("jobs.yaml").read_text()
