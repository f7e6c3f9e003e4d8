"""A watch, with its tags and the global settings, as a job."""

import json
import re
from typing import Any

from webfresh.compat.changedetection import versions
from webfresh.compat.changedetection.datastore import BrowserStep, Datastore, Settings, Unreadable, Watch
from webfresh.compat.changedetection.draft import Draft, without_variables
from webfresh.compat.changedetection.text_rules import add_alerts, add_content
from webfresh.util.text import one_line

_USUAL_TIMEOUT = 45
_USUAL_AGENT = "Chrome/87.0.4280.66"
_USUAL_BODY = ["{{watch_url}}", "had", "a", "change.", "---", "{{diff}}", "---"]


def draft_of(watch: Watch, store: Datastore, *, has_model: bool) -> Draft:
    draft = Draft(watch)
    settings = store.settings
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
        add_alerts(draft, lambda: versions.newest_text(store.files, watch), has_model=has_model)
    if watch.track_ldjson_price_data == "accepted" and watch.processor == "text_json_diff":
        draft.lose("following the page's price data; for that, use `filters: [price]`")
    _add_notifications(draft, store)
    if watch.paused or settings.all_paused:
        draft.keys["enabled"] = False
    return draft


def _add_schedule(draft: Draft, store: Datastore) -> None:
    watch = draft.watch
    owner: Watch | Settings = watch
    if watch.time_between_check_use_default or not watch.time_between_check.total:
        owner = store.settings
    left = int(min(max(0, owner.time_between_check.total), 3650 * 86400))
    every = ""
    for unit, seconds in (("d", 86400), ("h", 3600), ("m", 60), ("s", 1)):
        count, left = divmod(left, seconds)
        if count:
            every += f"{count}{unit}"
    draft.set(every=every)
    if owner.time_schedule_limit.get("enabled"):
        draft.lose("its days and hours; `every` takes a cron expression for that")


def _add_request(draft: Draft, store: Datastore) -> None:
    watch = draft.watch
    settings = store.settings
    backend = watch.fetch_backend
    if backend == "system":
        backend = settings.fetch_backend
    in_browser = backend != "html_requests" or bool(_given_steps(draft))
    if in_browser:
        draft.set(use_browser=True, wait_for_timeout=watch.webdriver_delay or settings.webdriver_delay)
        _add_steps(draft)
    if backend.startswith("extra_browser_"):
        draft.lose(f"the remote browser {backend.removeprefix('extra_browser_')!r}; see connect_over_cdp", vital=True)
    if watch.method.upper() != "GET":
        draft.set(method=watch.method.upper(), data=draft.literal(watch.body, "its request body"))
    _add_headers(draft, store, settings.default_ua.get("html_webdriver" if in_browser else "html_requests", ""))
    if settings.timeout != _USUAL_TIMEOUT and not in_browser:
        draft.set(timeout=settings.timeout)
    _add_proxy(draft, store)
    if watch.ignore_status_codes:
        draft.lose("error pages as content; an error status is an error, unless ignore_http_error_codes names it")


def _add_headers(draft: Draft, store: Datastore, agent: str) -> None:
    watch = draft.watch
    headers: dict[str, str | int] = {}
    if agent and _USUAL_AGENT not in agent:
        headers["User-Agent"] = agent
    headers |= watch.headers | store.settings.headers
    paths = [("headers.txt",), (watch.uuid, "headers.txt")]
    for tag in store.tags_of(watch):
        letters = re.sub(r"[\W_]", "", tag.title).lower()
        paths.append((f"headers-{letters}.txt",))
    for path in paths:
        try:
            headers |= store.header_file(*path)
        except Unreadable as error:
            draft.lose(f"the headers in {error}", vital=True)
    by_name = {name.strip().title(): (name.strip(), str(value)) for name, value in headers.items()}
    draft.set(headers={name: draft.literal(value, f"the header {name}") for name, value in by_name.values()})


def _add_proxy(draft: Draft, store: Datastore) -> None:
    key = draft.watch.proxy or store.settings.proxy or next(iter(store.proxies), "no-proxy")
    if key in store.proxies:
        draft.set(proxy=without_variables(store.proxies[key]))
    elif key != "no-proxy":
        draft.lose(f"the proxy {key!r}, whose address is not in the backup", vital=True)


def _add_notifications(draft: Draft, store: Datastore) -> None:
    watch = draft.watch
    settings = store.settings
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


def _given_steps(draft: Draft) -> list[BrowserStep]:
    steps = [step for step in draft.watch.browser_steps if step.operation not in ("", "Choose one")]
    if steps and steps[0].operation == "Goto site":
        return steps[1:]
    return steps


def _add_steps(draft: Draft) -> None:
    steps = list(filter(None, (_step(draft, step) for step in _given_steps(draft))))
    script = draft.watch.webdriver_js_execute_code.strip()
    if script:
        steps.append({"evaluate": script})
    draft.set(steps=steps)


def _step(draft: Draft, step: BrowserStep) -> Any:
    """None if webfresh has nothing like it."""
    selector = re.sub(r"^(?:xpath:|(?=/))", "xpath=", step.selector.strip())
    value = step.optional_value
    optional = {}
    if step.operation.endswith(" if exists"):
        optional["optional"] = True
    match step.operation.removesuffix(" if exists"):
        case "Goto site":
            return {"goto": draft.keys["url"]}
        case "Goto URL":
            return {"goto": draft.literal(value, "a browser step")}
        case "Click element":
            return {"click": selector, **optional}
        case "Click element containing text":
            return {"click": f"text={value}", **optional}
        case "Click X,Y" if re.fullmatch(r"\s*[0-9.]+\s*,\s*[0-9.]+\s*", value):
            return {"evaluate": f"document.elementFromPoint({value.strip()}).click()"}
        case "Enter text in field":
            return {"fill": {"selector": selector, "value": draft.literal(value, "a browser step")}}
        case "Select by label" | "<select> by option text":
            return {"select": {"selector": selector, "value": draft.literal(value, "a browser step")}}
        case "Check checkbox":
            return {"click": f"{selector} >> :scope:not(:checked)", "optional": True}
        case "Uncheck checkbox":
            return {"click": f"{selector} >> :scope:checked", "optional": True}
        case "Press Enter":
            return {"press": "Enter"}
        case "Scroll down":
            return {"scroll": 600}
        case "Execute JS":
            return {"evaluate": value}
        case "Wait for seconds":
            return {"wait": f"{value.strip() or 1}s"}
        case "Wait for text":
            return {"wait": f"text={value}"}
        case "Wait for text in element":
            return {"wait": f"{selector} >> text={value}"}
        case "Remove elements" if not selector.startswith("xpath="):
            return {"evaluate": f"document.querySelectorAll({json.dumps(selector)}).forEach(each => each.remove())"}
    is_for_looks = step.operation == "Make all child elements visible"  # hidden text is read anyway
    draft.lose(f"the browser step {step.operation!r} {step.selector}", vital=not is_for_looks)
    return None
