// Keeps the reader's place in the thread.

import { $ } from "../dom.js";
import { Following } from "../following.js";

const thread = $("thread");
const following = new Following(thread, (isOn) => ($("to-end").hidden = isOn));

export const toEnd = () => following.resume();

export function addAbove(add) {
  const below = thread.scrollHeight - thread.scrollTop;
  add();
  thread.scrollTop = thread.scrollHeight - below;
}

$("to-end").onclick = toEnd;
