// The microphone button of a reply box. A press or a pause stops it, Escape drops its words, and Send waits for them.

import { ask, explain } from "../api.js";
import { microphoneProblem } from "../audio/microphone.js";
import { preferences } from "../call/preferences.js";
import { update } from "../call/state.js";
import { announce, element, icon, tool, withAttributes } from "../dom.js";
import { gettext } from "../words.js";
import { dictate } from "./dictate.js";

const LOST = gettext("The last words may be missing. Check the text.");
const PROBLEMS = {
  dictation_active: gettext("This account is dictating somewhere else. Stop there first."),
  max_duration: gettext("The dictation reached the longest length that this server allows."),
  signed_out: gettext("The dictation ended because the account's browsers were signed out."),
  insecure: gettext("The browser allows a microphone only over HTTPS."),
  dropped: LOST,
  silent_client: LOST,
  recognition_slow: LOST,
};
let current; // the account has one slot

function wordsFor(error) {
  if (error instanceof DOMException) return microphoneProblem(error);
  return PROBLEMS[error.reason] ?? explain(error.reason, error.message);
}

/** A guest has no account to dictate with. */
export function offerDictation(field) {
  if (document.body.dataset.guestOf) return;
  const button = withAttributes(tool("mic", gettext("Dictate")), { "aria-pressed": false });
  const problem = withAttributes(element("small.dictation-problem"), { role: "alert" });
  let dictation;

  function show(state) {
    button.ariaPressed = state !== "off";
    button.ariaBusy = state === "stopping";
    button.replaceChildren(state === "off" ? icon("mic") : icon("square"));
    update({ dictating: state === "on" }); // or a call would take the same words for a turn
  }

  function tell(words) {
    problem.textContent = words;
    field.parentElement.after(problem);
  }

  /** Gives whether all the words came. */
  async function run() {
    problem.remove();
    show("on");
    dictation = dictate(field, () => ask("POST", "/voice/dictations"), {
      deviceId: preferences.microphone,
      onLevel(level) {
        button.style.setProperty("--level", level.toFixed(1));
        if (!field.checkVisibility()) dictation.stop();
      },
      onNotice: tell,
      onStopping: () => show("stopping"),
    });
    try {
      await dictation.done;
      announce(gettext("Dictation stopped."));
      return true;
    } catch (error) {
      tell(wordsFor(error));
      return false;
    } finally {
      dictation = current = undefined;
      show("off");
    }
  }

  button.classList.add("dictate");
  button.onclick = async () => {
    if (dictation) return dictation.stop();
    if (current) {
      current.stop();
      await current.outcome;
    }
    current ??= { stop: () => dictation.stop(), outcome: run() };
  };
  field.form.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || !dictation) return;
    event.stopPropagation();
    dictation.cancel();
  });
  const waitForWords = async (event) => {
    if (!dictation) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (current.isSending) return;
    const { stop, outcome } = Object.assign(current, { isSending: true });
    stop();
    if (await outcome) field.form.requestSubmit(event.submitter);
  };
  field.form.addEventListener("submit", waitForWords, { capture: true });
  field.addEventListener("input", ({ isTrusted }) => isTrusted && problem.remove());
  field.after(button);
}
