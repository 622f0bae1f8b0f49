// Redraws the Telegram settings when the person presses Start, or when the bot's trouble begins or ends.

import { on, onConnect } from "./events.js";

const binding = document.getElementById("binding");
let drawn = binding.innerHTML;
let newest;

async function redraw() {
  const asked = (newest = fetch(location.pathname).then((reply) => reply.text()));
  const fresh = new DOMParser().parseFromString(await asked, "text/html").getElementById("binding");
  const isTyping = binding.querySelector("input")?.value;
  if (asked !== newest || !fresh || fresh.innerHTML === drawn || isTyping) return;
  drawn = fresh.innerHTML;
  binding.replaceChildren(...fresh.childNodes);
}

onConnect(redraw);
for (const type of ["telegram", "telegram_problem", "switches"]) on(type, redraw);
