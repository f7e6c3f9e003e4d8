"""A watch, with its tags and the global settings, as a job."""

import re

from webfresh.compat.changedetection import history
from webfresh.compat.changedetection.alerts import add_alerts
from webfresh.compat.changedetection.content import add_content
from webfresh.compat.changedetection.datastore import Datastore, Watch
from webfresh.compat.changedetection.draft import Draft, without_variables
from webfresh.compat.changedetection.files import Unreadable
from webfresh.compat.changedetection.steps import add_steps, given_steps
from webfresh.util.text import one_line

_USUAL_TIMEOUT = 45
_USUAL_AGENT = "Chrome/87.0.4280.66"
_USUAL_BODY = ["{{watch_url}}", "had", "a", "change.", "---", "{{diff}}", "---"]


def draft_of(watch: Watch, store: Datastore, *, has_model: bool) -> Draft:
    draft, settings = Draft(watch), store.settings
    draft.set(name=one_line(watch.title or watch.page_title))
    draft.keys["url"] = draft.literal(watch.url.strip().removeprefix("source:").replace("${", "$%7B"), "its URL")
    names = (*(tag.title for tag in store.tags_of(watch)), *watch.tag.split(","))
    draft.set(
        user_visible_url=draft.literal(watch.link_to_open.strip(), "its link"),
        tags=list(dict.fromkeys(filter(None, map(one_line, names)))),
    )
    _add_schedule(draft, store)
    _add_request(draft, store)
    if watch.processor == "image_ssim_diff":
        draft.set(use_browser=True, screenshot=True)
        draft.lose("the region and threshold of its screenshot, and its history")
    else:
        if watch.processor == "restock_diff":
            draft.set(filters=["price"])
            if watch.include_filters:
                draft.lose(
                    "its selectors, as `price` reads the whole page; to choose the price, use `css` and `number`"
                )
        elif watch.processor == "text_json_diff":
            add_content(draft, settings)
        else:
            draft.lose(f"the processor {watch.processor!r}", vital=True)
        add_alerts(draft, lambda: history.newest_text(store.files, watch), has_model=has_model)
    if watch.track_ldjson_price_data == "accepted" and watch.processor == "text_json_diff":
        draft.lose("following the page's price data; for that, use `filters: [price]`")
    _add_notifications(draft, store)
    if watch.paused or settings.all_paused:
        draft.keys["enabled"] = False
    return draft


def _add_schedule(draft: Draft, store: Datastore) -> None:
    watch = draft.watch
    owner = store.settings if watch.time_between_check_use_default or not watch.time_between_check.total else watch
    left, parts = int(min(max(0, owner.time_between_check.total), 3650 * 86400)), []
    for unit, seconds in (("d", 86400), ("h", 3600), ("m", 60), ("s", 1)):
        count, left = divmod(left, seconds)
        parts += [f"{count}{unit}"] * bool(count)
    draft.set(every="".join(parts))
    if owner.time_schedule_limit.get("enabled"):
        draft.lose("its days and hours; `every` takes a cron expression for that")


def _add_request(draft: Draft, store: Datastore) -> None:
    watch, settings = draft.watch, store.settings
    backend = settings.fetch_backend if watch.fetch_backend == "system" else watch.fetch_backend
    if in_browser := backend != "html_requests" or bool(given_steps(draft)):
        draft.set(use_browser=True, wait_for_timeout=watch.webdriver_delay or settings.webdriver_delay)
        add_steps(draft)
    if backend.startswith("extra_browser_"):
        draft.lose(f"the remote browser {backend.removeprefix('extra_browser_')!r}; see connect_over_cdp", vital=True)
    agent = settings.default_ua.get("html_webdriver" if in_browser else "html_requests", "")
    headers = ({"User-Agent": agent} if agent and _USUAL_AGENT not in agent else {}) | watch.headers | settings.headers
    tagged = (f"headers-{re.sub(r'[^a-z0-9]', '', tag.title.lower())}.txt" for tag in store.tags_of(watch))
    for parts in (("headers.txt",), (watch.uuid, "headers.txt"), *((name,) for name in tagged)):
        try:
            headers |= store.header_file(*parts)
        except Unreadable as error:
            draft.lose(f"the headers in {error}", vital=True)
    by_name = {name.strip().title(): (name.strip(), str(value)) for name, value in headers.items()}
    draft.set(
        method=watch.method.upper() != "GET" and watch.method.upper(),
        headers={name: draft.literal(value, f"the header {name}") for name, value in by_name.values()},
        data=watch.method.upper() != "GET" and draft.literal(watch.body, "its request body"),
        timeout=settings.timeout != _USUAL_TIMEOUT and not in_browser and settings.timeout,
    )
    _add_proxy(draft, store)
    if watch.ignore_status_codes:
        draft.lose("error pages as content; an error status is an error, unless ignore_http_error_codes names it")


def _add_proxy(draft: Draft, store: Datastore) -> None:
    key = draft.watch.proxy or store.settings.proxy or next(iter(store.proxies), "no-proxy")
    if key in store.proxies:
        draft.set(proxy=without_variables(store.proxies[key]))
    elif key != "no-proxy":
        draft.lose(f"the proxy {key!r}, whose address is not in the backup", vital=True)


def _add_notifications(draft: Draft, store: Datastore) -> None:
    watch, settings = draft.watch, store.settings
    owners = [watch, *(tag for tag in store.tags_of(watch) if not tag.notification_muted)]
    if watch.notification_muted or settings.all_muted:
        draft.keys["notify"] = []
    urls = next((each.notification_urls for each in owners if each.notification_urls), settings.notification_urls)
    draft.notification_urls = [url for url in map(str.strip, urls) if url and not url.startswith("#")]
    has_wording = any(each.notification_title or each.notification_body for each in owners)
    if draft.notification_urls and (has_wording or settings.notification_body.split() not in ([], _USUAL_BODY)):
        draft.lose("the wording of its notifications; a channel takes a `template`")
    if watch.notification_screenshot and not draft.keys.get("screenshot"):
        draft.lose("the screenshot in its notifications")
