"""The API and the pages tell of the job or page that was asked for, and agree."""

from datetime import UTC, datetime

from tests.server import eventually


def test_a_page_under_each_has_its_own_versions(start, site, wf):
    page = site.put("/a.html", "<p>Open on Monday")
    wf.jobs({"url": site.put("/sitemap.txt", page), "filters": ["items"], "each": True, "every": "1d"})
    wf()
    site.put("/a.html", "<p>Open on Friday")
    wf("--force")
    app = start()
    (change,) = app.api("GET", "/changes")["changes"]
    path = f"/jobs/{change['id']}"
    assert [each["number"] for each in app.api("GET", f"{path}/versions")["versions"]] == [1, 2]
    assert app.api("GET", f"{path}/versions/{change['version']}")["text"] == "Open on Friday"
    assert app.api("GET", f"{path}/compare?old=1&new=2")["summary"] == change["summary"]


def checked(app):
    eventually(lambda: app.api("GET", "/jobs")["jobs"][0]["last_check"])
    (job,) = app.api("GET", "/jobs")["jobs"]
    return [datetime.fromisoformat(job[name]).astimezone(UTC) for name in ("last_check", "next_check")]


def test_a_job_without_every_has_a_next_check(start, site, wf):
    wf.jobs(site.put("/a", "text"))
    last, due = checked(start())
    assert (due - last).total_seconds() == 900


def test_the_next_check_is_after_the_servers_pause(start, site, wf):
    wf.config(report={"tz": "UTC"})
    wf.jobs(site.answer("/a", 429, Retry_After="7200"))
    wf()
    last, due = checked(app := start())
    assert (due - last).total_seconds() > 3600
    assert f"{due:%Y-%m-%d %H:%M}" in app("GET", "/jobs").text
