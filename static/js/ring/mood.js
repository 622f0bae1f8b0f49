// The emotion of the turn, as a hue for the ring to lean towards.

import { on, state } from "../call/state.js";

const LINGERS_MS = 5000;
const HUES = { joy: 100, calm: 215, curious: 320, excited: 0, concerned: 70, frustrated: 25, sad: 260 };
// For a turn that comes without an emotion. The first match counts.
const GUESSES = {
  concerned: /\b(fail|error|broke|sorry|problem|fehl|kaputt|leider)/i,
  joy: /\b(great|thank|perfect|passed|super|danke|prima|perfekt)/i,
  curious: /\?\s*$/,
};
let mood = {};

function guess({ id, text }) {
  if (mood.turn === id) return;
  const label = Object.keys(GUESSES).find((name) => GUESSES[name].test(text));
  mood = { turn: id, label, arousal: 0.3, voicedAt: performance.now() };
}

/** `{hue, strength}`, or nothing once there has been silence for a while. */
export function tint() {
  if (state.speaker || state.talker) mood.voicedAt = performance.now();
  const hue = HUES[mood.label];
  if (hue === undefined || performance.now() - mood.voicedAt > LINGERS_MS) return undefined;
  return { hue, strength: 0.25 + 0.15 * mood.arousal };
}

on("vh.visual", ({ turn, emotion }) => emotion && (mood = { turn, ...emotion, voicedAt: performance.now() }));
on("transcript.live", (line) => line.phase === "start" && guess(line));
on("transcript", (line) => line.role === "user" && line.final && guess(line));
