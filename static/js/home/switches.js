// The four switches. One that the server has not taken goes back.

import { ask } from "../api.js";
import { keep, onChange, switches } from "../conversations/store.js";
import { showProblem } from "../conversations/toast.js";
import { $, all } from "../dom.js";

const boxes = all("input", $("switches"));
const flipping = new Map(); // the newest request, by box, so that quick flips arrive in their order

async function flip(box, earlier) {
  const on = box.checked;
  await earlier;
  try {
    return await ask("PUT", `/switches/${box.name}`, { body: { on } });
  } catch (refusal) {
    showProblem(refusal.message);
    return {};
  }
}

for (const box of boxes)
  box.onchange = async () => {
    const request = flip(box, flipping.get(box));
    flipping.set(box, request);
    const positions = await request;
    if (flipping.get(box) === request) flipping.delete(box);
    keep("switches", positions);
  };

onChange(() => {
  for (const box of boxes) if (!flipping.has(box)) box.checked = switches[box.name];
});
