"""Times as a reader sees them."""

from datetime import UTC, datetime, time, tzinfo

_TO_THE_MINUTE = "%Y-%m-%d %H:%M"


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

    def brief(self, seconds: float | None) -> str:
        if not seconds:
            return ""
        minute = seconds // 60
        if minute not in self._minutes:
            self._minutes[minute] = self.show(seconds, _TO_THE_MINUTE)
        return self._minutes[minute]

    def date(self, written: str) -> str:
        """An entry's date. Midnight in UTC is how a day without a time is stored, and that day is the same anywhere."""
        try:
            moment = datetime.fromisoformat(written)
            if moment.time() == time() and not moment.utcoffset():
                return moment.date().isoformat()
            if moment.tzinfo:
                moment = moment.astimezone(self._zone)
            return moment.strftime(_TO_THE_MINUTE)
        except (ValueError, OverflowError, OSError):
            return written


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
