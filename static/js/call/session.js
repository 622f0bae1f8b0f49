// Joins a call, stays in it through lost connections, restarts and reloads, and leaves it.

import { ask, explain } from "../api.js";
import { Line } from "../audio/line.js";
import { Microphone } from "../audio/microphone.js";
import { gettext } from "../words.js";
import { admission, chosenMode, isGuest, readmission, room } from "./admission.js";
import { preferences } from "./preferences.js";
import { Socket } from "./socket.js";
import { BETWEEN_CALLS, emit, inCall, state, update, watch } from "./state.js";

const RETRY_AFTER_MS = [0, 250, ...Array(40).fill(500), 2000]; // briskly for as long as a restart takes
const GIVE_UP_MS = 300_000; // no room waits longer
const GOODBYE_MS = 5000;
const PASSING_ENDINGS = ["silent_client", "not_reading", "ticket_expired", "ticket_used", "other_server", "reconnect"];
const FAREWELLS = {
  hangup: "",
  left: "",
  silence: gettext("It had been quiet for a while, so the call was ended. Call again whenever you like."),
  callback: gettext("Your agent is still working. Put the phone away: you will be rung when it is done."),
  hold_over: gettext("Your agent is still working. Rings are switched off, so look here for its result."),
};
const SEAT = "voicehook.seat"; // kept for this tab only, so that a second tab does not take the call over

let socket;
let shownCallId;
let outage; // {since, tries, timer, spare}, from a lost connection until the next one is ready

export const line = new Line({
  onFrame: (pcm) => socket?.send(pcm),
  onPlayed: reportPlayed,
  onHealth: (isRunning) => update({ stalled: !isRunning }),
});

export const microphone = new Microphone(({ stream, problem = "" }) => {
  line.microphone = stream;
  update({ microphone: stream ? "on" : problem ? "failed" : "asking", problem });
});

export const send = (control) => socket?.send(JSON.stringify(control));
export const publish = (topic, payload) => send({ type: "data", topic, payload });

export async function join(admit = admission) {
  update({ phase: "connecting", ended: false, problem: "", farewell: "" });
  microphone.open(preferences.microphone); // not awaited: without one, the call still takes typing
  try {
    await line.open();
    connect(await admit());
  } catch (error) {
    finish(error.message);
  }
}

export function callWith(conversationId) {
  if (state.phase === "idle") join(() => ask("POST", "/voice/calls", { body: { conversationId, mode: chosenMode() } }));
}

export function hangUp() {
  const wasLive = state.phase === "live";
  send({ type: "hangup" });
  closeDevices();
  if (!wasLive) return finish(isGuest ? "" : gettext("You have left, but the call is still open. Join it to end it."));
  const leaving = socket;
  update({ phase: "leaving" });
  setTimeout(() => socket === leaving && finish(), GOODBYE_MS);
}

export function rejoinAfterReload() {
  const { callId, room: guestOf, ...choices } = seatAtLoad ?? {};
  if (!callId || !(isGuest ? guestOf === room : callId === state.callId)) return;
  update(choices);
  join(readmission);
}

function connect(admitted) {
  const { callId } = admitted;
  if (shownCallId !== callId) emit("began");
  shownCallId = callId;
  update({ callId });
  emit("admitted", admitted);
  line.countAfresh();
  socket = new Socket(admitted, {
    ready,
    ended,
    dropped: redial,
    doubted: (doubted) => update({ doubted }),
    tick: reportPlayed, // also keeps the socket alive while the sound is stalled
    audio: (pcm) => line.play(pcm),
    flush: () => line.flush(),
    data: ({ topic, payload }) => emit(topic, payload),
  });
}

function ready() {
  outage = undefined;
  reportPlayed();
  emit("joined");
  update({ phase: "live", doubted: false, restarting: false });
  const { callId } = state;
  if (!isGuest)
    ask("GET", `/voice/calls/${callId}`).then(
      (record) => callId === shownCallId && emit("record", record),
      console.warn,
    );
}

function ended({ reason, message }) {
  if (outage) outage.spare = undefined;
  const ownLineLingers = reason === "room_full" && state.phase === "reconnecting";
  if (reason === "reconnect") update({ restarting: true });
  if (PASSING_ENDINGS.includes(reason) || ownLineLingers) return redial();
  if (reason !== "replaced") update({ callId: "" });
  finish(reason in FAREWELLS ? "" : explain(reason, message));
  update({ farewell: FAREWELLS[reason] });
}

function redial() {
  if (state.phase === "leaving") return finish();
  if (state.phase === "connecting")
    return finish(gettext("The audio connection failed. A proxy must let WebSockets through."));
  disconnect();
  outage ??= { since: Date.now(), tries: 0 };
  if (Date.now() - outage.since > GIVE_UP_MS) return finish(explain("unreachable"));
  update({ phase: "reconnecting" });
  const timer = setTimeout(
    async () => {
      const isWanted = () => outage?.timer === timer;
      try {
        // Each ticket gets two tries, or a round-robin proxy would give every socket to the server that has died.
        const { spare } = outage ?? {};
        const admitted = isWanted() && (spare ?? (await readmission()));
        if (!isWanted()) return;
        outage.spare = spare ? undefined : admitted;
        connect(admitted);
      } catch (refusal) {
        if (!isWanted()) return;
        if (refusal.isGone) update({ callId: "" });
        if (refusal.mayPass) redial();
        else finish(refusal.message);
      }
    },
    RETRY_AFTER_MS[outage.tries++] ?? RETRY_AFTER_MS.at(-1),
  );
  outage.timer = timer;
}

function disconnect() {
  if (!socket) return;
  socket.close();
  socket = undefined;
  line.flush();
  emit("dropped");
}

function closeDevices() {
  microphone.close();
  line.microphone = undefined;
  line.close();
}

function finish(problem = "") {
  outage = undefined;
  disconnect();
  closeDevices();
  update({ ...BETWEEN_CALLS, ended: inCall(), problem });
}

function reportPlayed() {
  send({ type: "played", ms: line.playedMs });
}

function networkChanged() {
  if (state.phase !== "live" && state.phase !== "reconnecting") return;
  if (outage) outage.tries = 0;
  redial();
}

const seatAtLoad = JSON.parse(sessionStorage.getItem(SEAT));

watch(
  ({ phase, callId, name, muted, soundOff, away }) => phase !== "idle" && { callId, room, name, muted, soundOff, away },
  (seat) => sessionStorage.setItem(SEAT, JSON.stringify(seat || null)),
);
watch(
  ({ muted, away, held, dictating }) => held || !(muted || away || dictating),
  (enabled) => (microphone.enabled = enabled),
);
watch(
  ({ soundOff, away }) => soundOff || away,
  (silenced) => (line.silenced = silenced),
);
// Stalled sound counts as sound off, so that the room holds back what nobody would hear.
watch(
  ({ phase, muted, microphone, soundOff, stalled, away }) =>
    phase === "live" && { mic_muted: muted || microphone === "failed", speaker_muted: soundOff || stalled, away },
  (human) => human && publish("delta.human", human),
);

addEventListener("online", networkChanged);
addEventListener("offline", networkChanged);
