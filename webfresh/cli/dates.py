"""Dates as they are typed on the command line."""

import time
from datetime import datetime, timedelta

from webfresh.errors import ConfigError
from webfresh.model.values import duration


def parse_time(text: str, zone: str | None = None, *, end_of_day: bool = False) -> float:
    """A date, a date and time, seconds since 1970, or a length of time ago."""
    text = text.strip()
    try:
        if text.replace(".", "", 1).isdecimal() and 1e9 < float(text) < 1e10:
            return float(text)
        if text[:4].isdecimal() and text[4:5] == "-":
            moment = datetime.fromisoformat(text) + timedelta(days=end_of_day and len(text) == 10)
            if zone and not moment.tzinfo:
                from zoneinfo import ZoneInfo

                moment = moment.replace(tzinfo=ZoneInfo(zone))
            return moment.timestamp()
        if text[-1:].isalpha():
            return time.time() - duration(text.removesuffix("ago"))
    except (ValueError, OverflowError, OSError):
        pass
    raise ConfigError(f"expected a time such as 2027-01-31, '2027-01-31 14:00' or 2h (ago), not {text!r}")
