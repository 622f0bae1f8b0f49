// Translations, which Django serves as globals, and times in the reader's own zone.

const { lang } = document.documentElement;
const locale = navigator.languages.find((tag) => tag.startsWith(lang)) ?? lang;

export const { gettext, ngettext } = window;
export const fill = (text, values) => window.interpolate(text, values, true);

export const formats = {
  date: new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "short" }),
  time: new Intl.DateTimeFormat(locale, { timeStyle: "short" }),
  list: new Intl.ListFormat(locale),
  money: (currency) => new Intl.NumberFormat(locale, { style: "currency", currency }),
};

export function localiseTimes(root) {
  for (const time of root.querySelectorAll("time[data-format]"))
    time.textContent = formats[time.dataset.format].format(new Date(time.dateTime));
}

export const clockTime = (epochS) => formats.time.format(epochS * 1000);

const MINUTES_IN = { day: 24 * 60, hour: 60, minute: 1 };
const relative = new Intl.RelativeTimeFormat(locale, { style: "narrow", numeric: "auto" });

export function ago(time) {
  const minutes = (Date.now() - Date.parse(time)) / 60_000;
  const unit = Object.keys(MINUTES_IN).find((unit) => minutes >= MINUTES_IN[unit]);
  return unit ? relative.format(-Math.floor(minutes / MINUTES_IN[unit]), unit) : relative.format(0, "second");
}

export function duration(seconds) {
  const [count, unit] = seconds < 60 ? [seconds, "second"] : [seconds / 60, "minute"];
  return new Intl.NumberFormat(locale, { style: "unit", unit }).format(Math.round(count));
}
