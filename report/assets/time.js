// Hours and days count from 1970. An hour is UTC's; a day is on the chosen zone's calendar.

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const HOME_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

class Clock {
  constructor(zone) {
    this.names = new Intl.DateTimeFormat("en", { timeZone: zone, timeZoneName: "longOffset" });
    this.zone = zone;
    this.offsets = new Map();
  }

  // An instant moved so that reading it as UTC gives the local time. Charts take these.
  wall(instant) {
    const midnight = Math.floor(instant / DAY) * DAY;
    const offset = this.offsetAt(midnight);
    return instant + (offset === this.offsetAt(midnight + DAY) ? offset : this.offsetAt(instant));
  }

  offsetAt(instant) {
    if (!this.offsets.has(instant)) {
      const [, sign, hours = 0, minutes = 0] = this.names.format(instant).match(/([+-])(\d\d):(\d\d)/) ?? [];
      this.offsets.set(instant, (sign === "-" ? -60_000 : 60_000) * (60 * hours + +minutes));
    }
    return this.offsets.get(instant);
  }

  dayOf(hour) {
    return Math.floor(this.wall(hour * HOUR) / DAY);
  }

  // The hours that start on a day: 23 or 25 of them when the clocks change.
  hoursOf(day) {
    const first = (wanted) =>
      sequence(24 * wanted - 15, 24 * wanted + 15).find((hour) => this.dayOf(hour) >= wanted);
    return { start: first(day), stop: first(day + 1) };
  }

  time(instant) {
    return new Date(this.wall(instant)).toISOString().slice(11, 16);
  }

  moment(instant) {
    return `${dayName(this.wall(instant) / DAY)}, ${this.time(instant)}`;
  }
}

function dayFormat(options) {
  const format = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...options });
  return (day) => format.format(day * DAY);
}

const dayName = dayFormat({ day: "numeric", month: "short", year: "numeric" });
const longDayName = dayFormat({ weekday: "long", day: "numeric", month: "long", year: "numeric" });
const monthName = dayFormat({ month: "long", year: "numeric" });
const isoDay = (day) => new Date(day * DAY).toISOString().slice(0, 10);
const parseDay = (iso) => Date.parse(iso) / DAY;

function duration(milliseconds) {
  const units = [
    [365 * DAY, "year"],
    [DAY, "day"],
    [HOUR, "hour"],
    [60_000, "minute"],
  ];
  const [length, unit] = units.find(([length]) => milliseconds >= 2 * length) ?? [1000, "second"];
  return count(Math.max(Math.floor(milliseconds / length), 0), unit);
}
