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

export const clockTime = (epochS) => formats.time.format(epochS * 1000);
