// Buttons that have just appeared, moved or been uncovered take no tap: the finger was on its way to something else.

import { all } from "./dom.js";
import { gettext } from "./words.js";

const SETTLE_MS = 700;
const SLACK_PX = 3;
const covers = all(".incoming, .toast");
const watched = new Map(); // {place, since}, by element

/** Where it is on the screen, what scrolling alone does not change, and what floats over it. */
function placeOf(target) {
  const { left, top, bottom } = target.getBoundingClientRect();
  const laidOut = [left, top, 0];
  for (let outer = target.parentElement; outer; outer = outer.parentElement) {
    laidOut[1] += outer.scrollTop;
    laidOut[2] += outer.scrollHeight; // a list that shrinks can scroll by itself
  }
  const isOver = (box) => box.bottom > top && box.top < bottom && box.height > 0;
  return { seen: [left, top], laidOut, under: covers.filter((cover) => isOver(cover.getBoundingClientRect())) };
}

const differ = (these, those) => these.some((value, axis) => Math.abs(value - those[axis]) > SLACK_PX);

function isSteady(target) {
  const [record, place, now] = [watched.get(target), placeOf(target), performance.now()];
  const before = record.place;
  const hasMoved = !before || (differ(place.seen, before.seen) && differ(place.laidOut, before.laidOut));
  if (hasMoved || before.under.some((cover) => !cover.offsetHeight)) record.since = now;
  record.place = place;
  return now - record.since > SETTLE_MS;
}

function everyFrame() {
  for (const target of watched.keys()) if (!target.isConnected) watched.delete(target);
  for (const [target, steady] of [...watched.keys()].map((target) => [target, isSteady(target)]))
    target.classList.toggle("settling", !steady);
  if (watched.size) requestAnimationFrame(everyFrame);
}

/** `buttons` holds them, and must be on the page by the next frame. A key goes where the focus is, so it always counts. */
export function guard(buttons) {
  if (!watched.size) requestAnimationFrame(everyFrame);
  watched.set(buttons, {});
  buttons.classList.add("settling");
  const check = (click) => {
    const isEarly = click.detail > 0 && (!isSteady(buttons) || buttons.classList.contains("settling"));
    if (isEarly) click.stopPropagation();
    buttons.dataset.ignored = isEarly ? gettext("This had just moved. Check it, then tap again.") : "";
  };
  buttons.addEventListener("click", check, { capture: true });
  return buttons;
}
