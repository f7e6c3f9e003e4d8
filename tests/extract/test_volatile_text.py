import pytest

from webfresh.util.relative_times import without_relative_times
from webfresh.util.tracking import without_tracking


@pytest.mark.parametrize(
    ("url", "clean"),
    [
        ("https://a.test/p?utm_source=x&id=7&fbclid=abc#top", "https://a.test/p?id=7#top"),
        ("/p?UTM_Medium=x&_gl=1*abc", "/p"),
        ("/p;jsessionid=A1B2?q=a%20b", "/p?q=a%20b"),
        ("/(S(lit3py55t21z5v55vlm25s55))/p.aspx", "/p.aspx"),
        ("/t?sid=9f86d081884c7d659a2feaa0c55ad015&t=4", "/t?t=4"),
        ("/a.pdf?X-Amz-Date=20260101T000000Z&X-Amz-Signature=ab&versionId=3", "/a.pdf?versionId=3"),
        ("/out?u=https%3A%2F%2Fb.test%2F%3Futm_id%3D1&h=AT1HHsOqfor0bA-hEoAzFyEBW9Yda", "https://b.test/"),
        ("/out?p=7d8f3a5b8f45a1b48f716564&u=a1aHR0cHM6Ly9iLnRlc3QvYQ", "https://b.test/a"),
        ("/t?device_id=62724219-9444-4222-9110-44977901292a", "/t"),
        ("/a?_=1767225600000#xtor=RSS-1", "/a"),
    ],
)
def test_tracking_is_removed(url, clean):
    assert without_tracking(url) == clean


@pytest.mark.parametrize(
    "url",
    ["/?sid=7", "/?session=2026", "/?s=annual%20report%20for%202026", "/?v=dQw4w9WgXcQ", "/?ref=main", "/a?", "/?a&&b=#",
     "/?session=2026-regular-session-1", "/?id=9f86d081884c7d659a2feaa0c55ad015", "/#utm_source", "/view?url=https://b.test/&p=2"],
)  # fmt: skip
def test_other_parameters_stay(url):
    assert without_tracking(url) == url


@pytest.mark.parametrize(
    "time",
    ["3 hours ago", "an hour ago", "about 2 months ago", "5m ago", "1 day, 3 hours ago", "less than a minute ago",
     "just now", "Yesterday", "vor 3 Tagen", "vor einer Stunde", "il y a 2\xa0heures", "hace 5 minutos", "há 2 dias",
     "un'ora fa", "3 uur geleden", "för 2 dagar sedan", "for 3 timer siden", "5 minut temu", "před 2 hodinami",
     "2 часа назад", "3 gün önce", "acum 20 de minute", "2 tuntia sitten", "3小时前", "5分前", "2시간 전", "১৪ ঘণ্টা আগে",
     "2 jam yang lalu", "منذ 3 ساعات"],
)  # fmt: skip
def test_a_relative_time_is_marked(time):
    assert without_relative_times(f"Title\nAnna · {time} · 4 km\n{time}\nEnd") == "Title\nAnna · … · 4 km\n…\nEnd"


@pytest.mark.parametrize(
    "text",
    ["Refunds are paid in 30 days", "Bought more than 30 days ago", "Valid for 3 days", "Klicken Sie hier",
     "Il y a 2 heures de route", "| Last month | Open today |",
     "The firm that now runs the ferry was founded 12 years ago by two sisters.", "3 May 2026", "Chicago 5 h",
     "https://a.test/yesterday/1", "キャンセルは3日前まで", "| 締切 | 2時間前 |"],
)  # fmt: skip
def test_a_time_that_someone_wrote_stays(text):
    assert without_relative_times(text) == text
