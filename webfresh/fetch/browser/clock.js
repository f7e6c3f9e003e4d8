// Runs before the page's own scripts, and notes what they do with the clock.
// `isLate` sets it to the last minute of the day.
(isLate) => {
  const Native = Date;
  const { now } = Native;
  const { getTime } = Native.prototype;
  const midnight = new Native().setHours(24, 0, 0, 0);
  const shift = isLate ? Math.max(midnight - 30_000 - now(), 0) : 0;
  const use = (window[Symbol.for("webfresh.clock")] = { isRead: false, tellsTime: false, hasDeadline: false, midnight });
  // A reading is known again by its seconds and milliseconds, which a move to another time zone keeps.
  const readings = new Set();
  const read = (time = now() + shift) => ((use.isRead = true), readings.add(time % 60_000), time);
  const isReading = (time) => readings.has(time % 60_000) && Math.abs(time - now()) < 2 * 86_400_000;
  const noted = (time) => ((use.hasDeadline ||= time > now() && time < midnight - 1000 && !isReading(time)), time);
  const wrap = (owner, names, around) => {
    for (const name of names.split(" ")) {
      if (typeof owner?.[name] === "function") owner[name] = new Proxy(owner[name], { apply: around });
    }
  };
  const tell = (isSo, call) => ((use.tellsTime ||= isSo), Reflect.apply(...call));

  window.Date = Native.prototype.constructor = new Proxy(Native, {
    apply: () => ((use.tellsTime = true), String(new Native(read()))),
    construct: (_, values, target) => {
      const date = Reflect.construct(Native, values.length ? values : [read()], target);
      return noted(getTime.call(date)), date;
    },
  });
  wrap(Native, "now", () => read());
  wrap(Native, "parse UTC", (...call) => noted(Reflect.apply(...call)));
  wrap(Native.prototype, "setTime setHours setUTCHours setMinutes setUTCMinutes", (...call) => noted(Reflect.apply(...call)));
  wrap(
    Native.prototype,
    "getHours getUTCHours getMinutes getUTCMinutes toISOString toTimeString toLocaleString toLocaleTimeString",
    (...call) => tell(isReading(getTime.call(call[1])), call),
  );
  wrap(window.Temporal?.Now, "instant plainTimeISO plainDateTimeISO zonedDateTimeISO", (...call) => (read(), tell(true, call)));

  const getter = (owner, name, around) => {
    const { get } = Object.getOwnPropertyDescriptor(owner, name);
    Object.defineProperty(owner, name, { get() { return around(get.call(this), this); } });
  };
  const formatting = (format, self, [date = read()]) => {
    const isNow = (date instanceof Native || typeof date === "number") && isReading(+date);
    return tell(isNow && !!self.resolvedOptions().hourCycle, [format, self, [date]]);
  };
  wrap(Intl.DateTimeFormat.prototype, "formatToParts", formatting);
  getter(Intl.DateTimeFormat.prototype, "format", (format, self) => (...values) => formatting(format, self, values));
  getter(Performance.prototype, "timeOrigin", (origin) => ((use.isRead = true), origin + shift));
}
