// The buttons of a call, and their keys.

import { $ } from "../dom.js";
import { arrange } from "../windows/desk.js";
import { gettext } from "../words.js";
import { isGuest } from "./admission.js";
import { preferences } from "./preferences.js";
import { hangUp, join, line, send } from "./session.js";
import { inCall, on, state, update, watch } from "./state.js";
import { status } from "./status.js";

const KEYS = {
  m: () => $("mute").click(),
  s: () => $("sound-off").click(),
  t: () => goTo("wrap", "#typed"),
  d: () => goTo("dec", ".decision.open .choices button"),
  "?": () => $("open-options").click(),
  "shift+h": hangUp,
};

function goTo(win, selector) {
  arrange({ cmd: "window", win, state: "open" });
  document.querySelector(selector)?.focus();
}

function holdToTalk(held) {
  if (held === state.held || state.phase !== "live") return;
  update({ held });
  send({ type: "talk", held });
}

$("joining").onsubmit = (event) => {
  event.preventDefault();
  if (isGuest) update({ name: $("guest-name").value.trim() || gettext("Guest") });
  join();
};
$("hang-up").onclick = hangUp;
$("mute").onclick = () => update({ muted: !state.muted });
$("sound-off").onclick = () => update({ soundOff: !state.soundOff });
$("resume").onclick = () =>
  line.open().catch(() => update({ problem: gettext("The sound did not start. Try again.") }));

// A clicked button would keep the focus, and take the space bar that is meant for talking.
$("mute").parentElement.onclick = ({ detail: clicks, target }) => clicks && target.closest("button")?.blur();

$("talk").onpointerdown = (event) => {
  $("talk").setPointerCapture(event.pointerId);
  holdToTalk(true);
};
$("talk").oncontextmenu = (event) => event.preventDefault(); // a long press
$("talk").onlostpointercapture = $("talk").onblur = window.onblur = () => holdToTalk(false);

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (!inCall() || event.ctrlKey || event.metaKey || event.altKey || target.closest("input, select, dialog[open]"))
    return;
  const isTalkKey =
    key === " " && (target === $("talk") || (preferences.shortcuts && !target.closest("button, summary, a")));
  const letter = key.toLowerCase();
  const shortcut =
    preferences.shortcuts && !event.repeat && ((event.shiftKey && KEYS[`shift+${letter}`]) || KEYS[letter]);
  if (isTalkKey) holdToTalk(true);
  else if (shortcut) shortcut();
  else return;
  event.preventDefault();
});
addEventListener("keyup", ({ key }) => key === " " && holdToTalk(false));

watch(status, ([, , sentence]) => ($("status").textContent = sentence));
watch(inCall, (isIn) => document.body.classList.toggle("calling", isIn));
watch(
  ({ phase, callId, ended }) => [phase, callId, ended],
  ([phase, callId, ended]) => {
    $("start").disabled = phase !== "idle" || !isSecureContext;
    if (phase === "idle")
      $("start").lastChild.textContent = callId || isGuest ? gettext("Join call") : gettext("Start a call");
    $("last-call").hidden = !ended || isGuest || Boolean(callId);
  },
);
watch(
  ({ muted, held, soundOff, stalled }) => [muted, held, soundOff, stalled],
  ([muted, held, soundOff, stalled]) => {
    $("mute").setAttribute("aria-pressed", muted);
    $("sound-off").setAttribute("aria-pressed", soundOff);
    $("talk").setAttribute("aria-pressed", held);
    $("talk").hidden = !muted;
    $("resume").hidden = !stalled;
  },
);
on("admitted", ({ callId }) => ($("last-call").href = $("last-call").dataset.history + callId));
