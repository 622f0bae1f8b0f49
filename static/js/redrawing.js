// Keeps a part of a settings page as the server would draw it now, unless the person is typing in it.

import { on, onConnect } from "./events.js";
import { localiseTimes } from "./words.js";

export function redrawOn(id, types) {
  const part = document.getElementById(id);
  let drawn = part.innerHTML;
  let newest;

  async function redraw() {
    const asked = (newest = fetch(location.pathname).then((reply) => reply.text()));
    const fresh = new DOMParser().parseFromString(await asked, "text/html").getElementById(id);
    const field = part.querySelector("input");
    const isTyping = field && (field.value || field === document.activeElement);
    if (fresh) localiseTimes(fresh);
    if (asked !== newest || !fresh || fresh.innerHTML === drawn || isTyping) return;
    drawn = fresh.innerHTML;
    part.replaceChildren(...fresh.childNodes);
  }

  onConnect(redraw);
  for (const type of types) on(type, redraw);
}
