// The switch for live mode. It is stored in the voice settings, so that a ring is answered the same way.

import { ask } from "../api.js";
import { chosenMode } from "../call/admission.js";
import { showProblem } from "../conversations/toast.js";
import { $ } from "../dom.js";

let saving;

async function save() {
  try {
    const { revision } = await ask("GET", "/auth/me/voice");
    await ask("PATCH", "/auth/me/voice", { body: { expectedRevision: revision, mode: chosenMode() } });
  } catch (refusal) {
    showProblem(refusal.message);
  }
}

$("live-mode")?.addEventListener("change", () => (saving = Promise.resolve(saving).then(save)));
