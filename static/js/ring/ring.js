// The ring. Its colour says who has the floor, and its motion what they are doing.

import { faceOf } from "../call/people.js";
import { line } from "../call/session.js";
import { on, state, watch } from "../call/state.js";
import { status } from "../call/status.js";
import { DELTA_HUE, PERSON_HUE, hueOf } from "../colours.js";
import { $, icon } from "../dom.js";
import { tint } from "./mood.js";
import { paint } from "./paint.js";

const FRAME_MS = 30;
const SETTLE_S = 0.25;
const SWELL_SETTLE_S = 0.07;
const MODES = {
  idle: () => ({ hue: DELTA_HUE, speed: 0.35, swell: 0.25 }),
  waiting: () => ({ hue: DELTA_HUE, speed: 1.5, sweep: 0.6, chroma: 0.08 }),
  off: () => ({ hue: DELTA_HUE, speed: 0.1, chroma: 0.015 }),
  listening: () => ({ hue: PERSON_HUE, speed: 0.6, swell: 0.5 * (line.input?.level ?? 0) }),
  hearing: () => ({ hue: PERSON_HUE, speed: 1.8, swell: line.input?.level ?? 0 }),
  thinking: () => ({ hue: hueOf(state.awaited[0]), speed: 1.5, sweep: 1 }),
  speaking: () => ({ hue: hueOf(state.speaker.name, state.speaker.role), speed: 1.8, swell: line.output?.level ?? 0 }),
};

const canvas = $("ring");
const stillness = matchMedia("(prefers-reduced-motion: reduce)");
const darkness = matchMedia("(prefers-color-scheme: dark)");
const look = { time: 0, ...goal() };
let isOnScreen = false;
let paintedAt = 0;
let nextFrame;

function goal() {
  const wanted = { chroma: 0.18, swell: 0, sweep: 0, ...MODES[status()[0]]() };
  const { hue = wanted.hue + 40, strength = 0 } = tint() ?? {};
  return { ...wanted, tintHue: hue, tintStrength: strength };
}

function approach(wanted, seconds) {
  for (const [name, value] of Object.entries(wanted)) {
    const gap = value - look[name];
    const shortest = /hue/i.test(name) ? gap - 360 * Math.round(gap / 360) : gap;
    look[name] += shortest * (1 - Math.exp(-seconds / (name === "swell" ? SWELL_SETTLE_S : SETTLE_S)));
  }
  look.time += seconds * look.speed;
}

function frame(now) {
  if (stillness.matches) return paint(canvas, { ...goal(), time: 0, swell: 0.25 }, darkness.matches);
  nextFrame = requestAnimationFrame(frame);
  if (now - paintedAt < FRAME_MS) return;
  approach(goal(), Math.min(now - paintedAt, 100) / 1000);
  paintedAt = now;
  paint(canvas, look, darkness.matches);
}

function restart() {
  cancelAnimationFrame(nextFrame);
  if (isOnScreen && !document.hidden) nextFrame = requestAnimationFrame(frame);
}

watch(
  () => [status(), state.peers.find((peer) => peer.identity === state.speaker?.op)],
  ([[mode, symbol], agent]) => {
    $("stage").dataset.mode = mode;
    $("stage").style.setProperty("--hue", goal().hue);
    $("ring-sign").replaceChildren(mode === "speaking" && agent ? faceOf(agent) : icon(symbol));
    restart();
  },
);
new ResizeObserver(() => {
  canvas.width = canvas.height = Math.round(canvas.clientWidth * Math.min(devicePixelRatio, 2));
  restart();
}).observe(canvas);
new IntersectionObserver((sightings) => {
  isOnScreen = sightings.at(-1).isIntersecting;
  restart();
}).observe(canvas);
on("vh.visual", restart);
document.addEventListener("visibilitychange", restart);
stillness.onchange = darkness.onchange = restart;
