// Keeps each `data-live` part of a settings page as the server would draw it now, unless the person is typing in it.

import { all } from "./dom.js";
import { on, onConnect } from "./events.js";
import { localiseTimes } from "./words.js";

const GATHER_NEWS_MS = 200;

function isTypingIn(part) {
  const field = part.querySelector("input");
  return field && (field.value || field === document.activeElement);
}

/** Redraws from the page at `path` after news of these types, and calls `afterwards`. Returns a way to redraw at once. */
export function redrawOn(path, types, afterwards) {
  const drawn = new Map([...all("[data-live]")].map((part) => [part, part.outerHTML]));
  let newest, gathering;

  async function redraw() {
    const asked = (newest = fetch(path).then((reply) => reply.text()));
    const page = new DOMParser().parseFromString(await asked, "text/html");
    if (asked !== newest) return;
    localiseTimes(page);
    for (const [part, before] of drawn) {
      const fresh = page.getElementById(part.id);
      if (!fresh || fresh.outerHTML === before || isTypingIn(part)) continue;
      drawn.set(part, fresh.outerHTML);
      part.className = fresh.className;
      part.replaceChildren(...fresh.childNodes);
    }
    afterwards?.();
  }

  function redrawSoon() {
    clearTimeout(gathering);
    gathering = setTimeout(() => redraw().catch(console.warn), GATHER_NEWS_MS);
  }

  onConnect(redrawSoon);
  for (const type of types) on(type, redrawSoon);
  return redraw;
}
