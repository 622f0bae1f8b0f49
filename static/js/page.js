// Wires the call page's controls to a call.

import { Call } from "./call.js";
import { Transcript, element } from "./transcript.js";

const NOTHING_HEARD_MS = 2500;
const $ = (id) => document.getElementById(id);
const page = $("call");
const transcript = new Transcript($("transcript"));
const FRESH = { phase: "idle", muted: false, held: false, deaf: false, hearing: false, speaker: "", remark: "" };
const state = { ...FRESH };
const { guestOf } = page.dataset;
const guestCode = new URLSearchParams(location.search).get("guest");
let call;
let openCall = page.dataset.openCall;

function describe() {
  if (state.phase === "connecting") return ["connecting", "Connecting…"];
  if (state.phase === "idle") return ["idle", state.remark || "Talk to your agents"];
  if (state.hearing) return ["hearing", "Hearing you"];
  if (state.speaker) return ["speaking", `${state.speaker} is speaking`];
  if (state.remark) return ["muted", state.remark];
  if (state.deaf) return ["muted", "No microphone: type below"];
  return state.muted ? ["muted", "Muted"] : ["listening", "Listening"];
}

function update(change) {
  Object.assign(state, change);
  [page.dataset.state, $("status").textContent] = describe();
  $("start").disabled = state.phase === "connecting";
  $("start").textContent = openCall || guestOf ? "Join call" : "Start a call";
  $("mute").ariaPressed = state.muted;
  $("talk").ariaPressed = state.held;
  $("talk").hidden = !state.muted;
  if (call) call.audio.muted = state.muted && !state.held;
}

function showProblem(text) {
  $("problem").textContent = text;
  $("problem").hidden = !text;
}

const handlers = {
  onReady() {
    showProblem(call.audio.microphoneProblem);
    update({ phase: "live", deaf: Boolean(call.audio.microphoneProblem) });
  },
  onMicrophoneLost() {
    showProblem("The microphone was disconnected. Reload the page and rejoin to use another.");
    update({ deaf: true });
  },
  onEnded({ reason, message }) {
    const onPurpose = reason === "hangup" || reason === "left";
    if (onPurpose) openCall = "";
    showProblem(onPurpose ? "" : message);
    update({ ...FRESH, remark: onPurpose ? "Call ended" : "Disconnected" });
  },
  topics: {
    transcript: (line) => transcript.show(line),
    "transcript.live"(line) {
      if (line.phase === "start") transcript.show(line);
      update({ speaker: line.phase === "start" ? line.speaker : "" });
    },
    "room.hearing"({ state: heard }) {
      if (heard === "nothing") transcript.dropInterim();
      update({ hearing: heard === "voice", remark: heard === "nothing" && state.muted ? "Nothing was heard" : "" });
      if (state.remark) setTimeout(() => state.phase === "live" && update({ remark: "" }), NOTHING_HEARD_MS);
    },
    "room.peers": ({ peers }) => $("peers").replaceChildren(...peers.map((peer) => element("li", "", peer.name))),
    "operator.notice": ({ text }) => showProblem(text),
  },
};

$("start").onclick = async () => {
  showProblem("");
  update({ ...FRESH, phase: "connecting" });
  call = new Call(page.dataset.csrf, handlers);
  try {
    const guest = guestOf ? { room: guestOf, code: guestCode, name: $("guest-name").value || "Guest" } : undefined;
    const { callId, inviteUrl, guestUrl, earlier } = await call.start(openCall, guest);
    openCall = guest ? "" : callId;
    $("guest-link").textContent = guestUrl;
    $("invite").value = inviteUrl;
    transcript.clear();
    earlier.forEach((line) => transcript.show(line));
  } catch (error) {
    showProblem(error.message);
    update(FRESH);
  }
};

$("hang-up").onclick = () => call.hangUp();
$("mute").onclick = () => update({ muted: !state.muted });

function holdToTalk(held) {
  if (held === state.held) return;
  update({ held });
  call.send({ type: "talk", held });
}
$("talk").onpointerdown = (event) => {
  $("talk").setPointerCapture(event.pointerId);
  holdToTalk(true);
};
$("talk").onkeydown = (event) => event.key === " " && holdToTalk(true);
$("talk").onlostpointercapture = $("talk").onkeyup = $("talk").onblur = () => holdToTalk(false);

$("copy").onclick = async () => {
  $("invite").select();
  await navigator.clipboard.writeText(`Join my voice call. Fetch this link with curl to learn how: ${$("invite").value}`);
  $("copy").textContent = "Copied";
  setTimeout(() => ($("copy").textContent = "Copy"), 1500);
};

$("typing").onsubmit = (event) => {
  event.preventDefault();
  try {
    call.send({ type: "text", text: $("typed").value });
    $("typed").value = "";
  } catch (error) {
    showProblem(error.message);
  }
};

update({});
