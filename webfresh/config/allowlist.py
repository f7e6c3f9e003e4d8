"""What someone may write into the job and config files who must not run commands, or reach files or secrets.

A job is *open* if nothing in it, as it is read, is beyond these lists. An open job may become any other open job.
In any other job only `TUNING` may change, since its filters could spell out a secret that the page echoes, and its
URL decides who gets its secrets, and what its commands and its mirror are given. What is not listed is refused.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

from msgspec import Struct
from msgspec.structs import fields

from webfresh import filters
from webfresh.compare import diff
from webfresh.config.keys import job_keys, misplaced
from webfresh.config.reader import unknown
from webfresh.errors import ConfigError
from webfresh.model.job import Call, Job
from webfresh.util.urls import is_web


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


TUNING = _names("""name tags enabled every min_every max_every alert_if notify note monospace summarize max_tries
    suppress_errors suppress_repeated_errors suppress_error_ended ignore_connection_errors ignore_timeout_errors
    ignore_too_many_redirects ignore_incomplete_reads ignore_http_error_codes ignore_lines ignore_text
    ignore_whitespace ignore_order never_minor compared_versions contextlines additions_only deletions_only""")
OPEN = TUNING | _names("""url use_browser filters diff_filters differ allow_empty treat_new_as_changed headers encoding
    timeout retries same_site_delay no_redirects no_conditional_request empty_as_transient wait_until wait_for_selector
    wait_for_timeout steps block_elements screenshot mask paginate""")
_FILTERS = _names("""css xpath element_by_id element_by_class element_by_style element_by_tag beautify absolute_links
    format_xml pretty_xml html2text content keep_lines_containing delete_lines_containing grep grepi between strip
    striplines sort reverse remove_repeated remove_duplicate_lines re_sub re_findall format_json jsontoyaml jq sha1sum
    sha256sum pdf2text pypdf ical2text number price feed items""")
_LEAST_INTERVAL = 1  # seconds
_DIFFERS = _names("unified wdiff table deepdiff")
_STEPS = _names("click scroll wait")
_HEADERS = _names("User-Agent Accept Accept-Language Accept-Encoding Cache-Control Dnt")
# These may be in an open job, if the user has put them there: they tell the site nothing, and do nothing here.
_HARMLESS = _names("proxy http_proxy https_proxy ca_file ssl_no_verify ignore_dh_key_too_small max_size browser")
_DESCRIPTIVE = _names("index location link id source written written_link")
_JQ_OUTSIDE = re.compile(r"(?<![A-Za-z_])(env|ENV|import|include|modulemeta|input_filename|get_\w+)(?!\w)")

_SERVICES = _names("""apprise apprises bark barks discord form forms gchat gotify gotifys hassio hassios json jsons
    mailto mailtos matrix matrixs mmost mmosts ntfy ntfys pbul pover rocket rockets signal signals slack tgram
    workflows zulip""")
_SERVICE_OPTIONS = _names("""api-version channel format from mode name pa pass port powerautomate priority route
    silent smtp sound tags thread to token topic user""")


class Forbidden(ConfigError):
    """The app may not do this; it can be done in the file."""


def closed_by(job: Job) -> list[str]:
    """What keeps the job from being open."""
    found = list(_beyond(job))
    if "secrets" not in found and (job.location != job.written or "${" in job.written):
        found.append("secrets")
    if job.is_remote and _has_netrc_login(job.url):
        found.append("a login in netrc")
    return found


def editable(job: Job) -> frozenset[str]:
    if closed_by(job):
        return TUNING
    return OPEN


def check_keys(keys: Mapping[str, Any], job: Job | None = None) -> None:
    """Before the keys are read, which may already look at variables and files. `job` is the one that gets them."""
    for name, value in keys.items():
        if name not in job_keys():
            raise ConfigError(misplaced(name) or unknown("key", name, OPEN))
        if name not in OPEN:
            raise Forbidden(f"{name} can be set only in the job file")
        if job and name not in editable(job):
            raise Forbidden(
                f"this job has {', '.join(closed_by(job))}, so its {name} can be changed only in the job file"
            )
        texts = list(_texts(value))
        if any("${" in text for text in texts):
            raise Forbidden(f"{name}: a ${{VARIABLE}} can be used only in the job file")
        if name.endswith("filters") and any(re.search("(?i)jq|items", text) for text in texts):
            _check_jq(_texts(value, with_keys=False))


def check_result(job: Job, keys: Mapping[str, Any], with_url: Callable[[str], Job]) -> None:
    """`job` has come of setting these keys, with merges and `job_defaults`. `with_url` makes it for another URL."""
    for name in ("every", "min_every", "max_every"):
        interval = getattr(job.schedule, name)
        if name in keys and isinstance(interval, int | float) and 0 < interval < _LEAST_INTERVAL:
            raise ConfigError(f"{name}: expected at least {_LEAST_INTERVAL}s; more checks than that flood a site")
    if keys.keys() <= TUNING:
        return
    found = closed_by(job)
    if "secrets" in found and "url" in keys and "secrets" not in closed_by(with_url("https://example.invalid/")):
        found.remove("secrets")  # they came with the URL that was just typed
    if found:
        raise Forbidden(
            f"a job with {', '.join(found)} can be set up only in the job file (job_defaults and merges count too)"
        )


def check_channel(url: str) -> None:
    """Some of Apprise's services run programs, and some of its options name files."""
    if not re.fullmatch(r"[a-z]+://[!-~]+", url) or "${" in url:
        raise Forbidden("expected an Apprise URL or a webhook's, with no spaces and no ${VARIABLE}")
    hosts = re.split(r"[^\w.-]+", url.partition("://")[2])  # wherever Apprise may take the host to be
    if any(_has_netrc_login(f"http://{host}") for host in hosts):
        raise Forbidden("netrc has a login for this host, so the channel can be added only in the config file")
    if is_web(url):
        return
    scheme = url.partition(":")[0]
    if scheme not in _SERVICES:
        raise Forbidden(f"{scheme[:20]}:// can be added only in the config file")
    address, _, query = url.partition("?")
    is_ambiguous = re.search(r"(?i);|%3f|://.*://", address) or re.search(r"\?|://", query)
    options = {option.partition("=")[0] for option in re.split("[&;]", query)}
    if is_ambiguous or (query and not options <= _SERVICE_OPTIONS):
        raise Forbidden(f"the app takes only these options: {', '.join(sorted(_SERVICE_OPTIONS))}")


def _has_netrc_login(url: str) -> bool:
    from requests.utils import get_netrc_auth

    return bool(get_netrc_auth(url))


@cache
def _defaults(kind: type[Struct]) -> dict[str, Any]:
    return {field.name: field.default for field in fields(kind)}


def _beyond(group: Struct) -> Iterator[str]:
    """What a job, or a group of its keys, has that is not listed."""
    for name, default in _defaults(type(group)).items():
        value = getattr(group, name)
        if not value or value == default:
            continue
        if isinstance(group, Job) and name in ("request", "browser", "comparison", "schedule", "alerts"):
            yield from _beyond(value)
        elif name in _DESCRIPTIVE or name in _HARMLESS:
            continue
        elif name not in OPEN:
            yield name
        elif name == "url" and not is_web(value):
            yield "a file: URL"
        elif name == "headers" and not value.keys() <= _HEADERS:
            yield "headers of its own"
        elif name == "steps":
            yield from sorted({f"the step {step.kind}" for step in value if step.kind not in _STEPS})
        elif name == "differ" and not (value.name in _DIFFERS and value.function is diff.find(value.name)):
            yield f"the differ {value.name}"
        elif name.endswith("filters"):
            yield from (f"the filter {call.name}" for call in value if not _is_harmless(call))


def _is_harmless(call: Call) -> bool:
    if call.name not in _FILTERS or call.function is not filters.find(call.name) or "password" in call.options:
        return False
    if call.options.get("method") == "lynx":  # a program
        return False
    programs = (value for value in call.options.values() if isinstance(value, str) and call.name in ("jq", "items"))
    return not any(map(_JQ_OUTSIDE.search, programs))


def _check_jq(texts: Iterator[str]) -> None:
    for match in filter(None, map(_JQ_OUTSIDE.search, texts)):
        raise Forbidden(f"jq's `{match[0]}` reaches outside the page, so it can be used only in the job file")


def _texts(value: Any, *, with_keys: bool = True) -> Iterator[str]:
    if isinstance(value, dict):
        if with_keys:
            yield from _texts(list(value))
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from _texts(each, with_keys=with_keys)
    elif isinstance(value, str):
        yield value
