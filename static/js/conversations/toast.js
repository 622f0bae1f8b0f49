// One short message that floats over the page. A newer one takes its place.

import { $, announce, element, icon, withAttributes } from "../dom.js";

const SHOWN_MS = 8000;
const toast = $("toast");
let timer;

export function hideToast() {
  toast.hidden = true;
}

/** The time counts only while someone can see it, and is not about to use it. */
function countDown() {
  clearTimeout(timer);
  const expire = () => (toast.matches(":hover, :focus-within") ? countDown() : hideToast());
  if (!document.hidden && !toast.matches(".problem")) timer = setTimeout(expire, SHOWN_MS);
}

/** A problem stays until it is dismissed. Returns what takes this message back. */
export function showToast({ sign, title, detail, href, isProblem = false }) {
  const words = element("span", element("b", title), detail && element("span", detail));
  const content = href ? withAttributes(element("a", sign, words), { href }) : element("p", sign, words);
  toast.replaceChildren(content, toast.lastElementChild);
  toast.classList.toggle("problem", isProblem);
  toast.hidden = false;
  announce(`${title} ${detail ?? ""}`);
  countDown();
  return () => content.isConnected && hideToast();
}

export const showProblem = (title, more) => showToast({ sign: icon("circle-alert"), title, isProblem: true, ...more });

toast.lastElementChild.onclick = hideToast;
document.addEventListener("visibilitychange", countDown);
