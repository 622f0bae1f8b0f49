// The thread follows its end for as long as the person stays there, and otherwise keeps their place.

import { $ } from "../dom.js";

const NEAR_END_PX = 48;
const thread = $("thread");
let isAtEnd = true;
let lastTop = 0;

export function toEnd() {
  isAtEnd = $("to-end").hidden = true;
  thread.scrollTop = thread.scrollHeight;
  lastTop = thread.scrollTop;
}

export function addAbove(add) {
  const below = thread.scrollHeight - thread.scrollTop;
  add();
  thread.scrollTop = thread.scrollHeight - below;
}

thread.onscroll = () => {
  const isNear = thread.scrollHeight - thread.scrollTop - thread.clientHeight < NEAR_END_PX;
  // The end also moves away when the thread grows, and only scrolling up means leaving it.
  isAtEnd = $("to-end").hidden = isNear || (isAtEnd && thread.scrollTop >= lastTop);
  lastTop = thread.scrollTop;
};
$("to-end").onclick = toEnd;

const resizing = new ResizeObserver(() => isAtEnd && toEnd());
for (const box of [thread, thread.firstElementChild]) resizing.observe(box);
