"""Times as a reader sees them."""

from datetime import UTC, datetime, tzinfo

_TO_THE_MINUTE = "%Y-%m-%d %H:%M"
_WITH_ZONE = f"{_TO_THE_MINUTE} %Z"


class Clock:
    """Shows times in the zone of `report.tz`, or else in this machine's."""

    def __init__(self, zone: str | None = None) -> None:
        self._zone: tzinfo | None = None
        self._minutes: dict[float, str] = {}  # a long list names the same few again and again
        if zone:
            from zoneinfo import ZoneInfo

            self._zone = ZoneInfo(zone)

    def show(self, seconds: float, pattern: str = "%Y-%m-%d %H:%M:%S %z") -> str:
        return datetime.fromtimestamp(seconds, UTC).astimezone(self._zone).strftime(pattern)

    @property
    def name(self) -> str:
        """Of the zone, for a page whose times are `brief`."""
        return str(self._zone or datetime.now().astimezone().tzname())

    def zoned(self, seconds: float) -> str:
        return self.show(seconds, _WITH_ZONE)

    def brief(self, seconds: float | None) -> str:
        if not seconds:
            return ""
        minute = seconds // 60
        if minute not in self._minutes:
            self._minutes[minute] = self.show(seconds, _TO_THE_MINUTE)
        return self._minutes[minute]

    def end_of(self, day: str) -> float:
        """The last second of a day that is written as 2027-01-31."""
        return datetime.fromisoformat(f"{day}T23:59:59").replace(tzinfo=self._zone).timestamp()

    def date(self, written: str) -> str:
        """An entry's date. A day without a time is the same anywhere, and is shown as it is."""
        try:
            moment = datetime.fromisoformat(written)
            if moment.tzinfo:
                return self.zoned(moment.timestamp())
        except (ValueError, OverflowError, OSError):
            pass
        return written


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
