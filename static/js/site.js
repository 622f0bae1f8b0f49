// What every page has: copy buttons, dialogs, local times, and the installed app's offline page.

import { $, announce, element, icon } from "./dom.js";
import { gettext, localiseTimes } from "./words.js";

const COPIED_MS = 1500;

/** A button copies its `data-copy`, or else the code beside it. */
async function copy(button) {
  const text = button.dataset.copy || button.parentElement.querySelector("code").textContent;
  if (navigator.clipboard) await navigator.clipboard.writeText(text);
  else copyOverPlainHttp(text);
  announce(gettext("Copied"));
  const [shown, tick] = [button.querySelector(".icon"), icon("check")];
  if (button.classList.contains("copied")) return;
  button.classList.add("copied");
  shown.replaceWith(tick);
  setTimeout(() => {
    button.classList.remove("copied");
    tick.replaceWith(shown);
  }, COPIED_MS);
}

function copyOverPlainHttp(text) {
  const field = document.body.appendChild(element("textarea.unseen", text));
  field.select();
  document.execCommand("copy");
  field.remove();
}

addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.copy !== undefined) copy(button);
  if (button?.dataset.opens) $(button.dataset.opens).showModal();
  if (target.matches("dialog")) target.close(); // its backdrop
});

localiseTimes(document);

// A browser refuses this behind a certificate that was only waved through. Calls work all the same.
navigator.serviceWorker?.register("/service-worker.js").catch(console.warn);
