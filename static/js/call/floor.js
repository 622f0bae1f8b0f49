// Follows who is talking, who is speaking, and who owes an answer.

import { nameOf, nameOfVoice } from "./people.js";
import { on, state, update } from "./state.js";

const NOTHING_HEARD_MS = 2500;
const LONGEST_THOUGHT_MS = 30_000;
const timers = {};
let answeredAt = 0; // a turn comes back only once it is stored, and by then its answer may have begun

function setFor(ms, name, value, afterwards) {
  clearTimeout(timers[name]);
  update({ [name]: value });
  timers[name] = setTimeout(() => update({ [name]: afterwards }), ms);
}

on("room.hearing", ({ identity, state: heard, voice }) => {
  update({ talker: heard === "voice" ? (nameOfVoice(voice) ?? nameOf(identity)) : null });
  if (heard === "nothing" && state.muted && nameOf(identity) === state.name) {
    setFor(NOTHING_HEARD_MS, "heardNothing", true, false);
  }
});

on("transcript", ({ role, wake, t }) => {
  if (role === "user" && wake && t > answeredAt) setFor(LONGEST_THOUGHT_MS, "awaited", wake.ids.map(nameOf), []);
});

on("transcript.live", ({ phase, role, speaker, op, t }) => {
  const hasBegun = phase === "start";
  if (hasBegun && op) answeredAt = t;
  update({ speaker: hasBegun ? { name: speaker, role, op } : null, awaited: hasBegun && op ? [] : state.awaited });
});

on("dropped", () => update({ talker: null, speaker: null, awaited: [], held: false }));
