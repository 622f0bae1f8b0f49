// The card on every page while it rings, or when an agent has left a line.

import { $ } from "../dom.js";
import { fill, gettext } from "../words.js";

const KINDS = {
  permission: gettext("Is calling about a permission"),
  question: gettext("Is calling with a question"),
  done: gettext("Is calling with a result"),
  requested: gettext("Is calling"),
  test: gettext("Is calling"),
  notice: gettext("Lets you know"),
};
const LEAVING_MS = 600;

let leaving;

export const card = $("incoming");
export const part = (name) => card.querySelector(`[data-part=${name}]`);

/** Without an id, or as a notice, there is nothing to pick up. */
export function show({ id, kind, title, text, more }) {
  const isRinging = Boolean(id) && kind !== "notice";
  card.classList.toggle("ringing", isRinging);
  part("title").textContent = title;
  part("kind").textContent = [KINDS[kind], more && fill(gettext("and %(count)s more"), { count: more })]
    .filter(Boolean)
    .join(" · ");
  part("text").textContent = text;
  part("accept").hidden = part("decline").hidden = !isRinging;
  part("dismiss").hidden = isRinging;
  clearTimeout(leaving);
  card.classList.remove("leaving");
  card.hidden = false;
}

/** It goes on catching taps for a moment: beneath it may lie a button that grants a permission. */
export function hide() {
  card.classList.add("leaving");
  clearTimeout(leaving);
  leaving = setTimeout(() => (card.hidden = true), LEAVING_MS);
}

part("dismiss").onclick = hide;
