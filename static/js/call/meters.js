// The call's duration and cost, and the microphone's level.

import { $ } from "../dom.js";
import { formats } from "../words.js";
import { line } from "./session.js";
import { inCall, on, watch } from "./state.js";

const TICK_MS = 100;
let startedAt;
let ticking;

function tick() {
  if (document.hidden) return;
  const seconds = Math.max(0, Math.floor((Date.now() - startedAt) / 1000));
  const duration = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  if ($("duration").textContent !== duration) $("duration").textContent = duration;
  const level = (line.input?.level ?? 0).toFixed(1);
  $("input-level").value = level;
  $("mute").style.setProperty("--level", level);
}

on("began", () => {
  startedAt = Date.now();
  $("cost").hidden = true;
});
on("record", (record) => (startedAt = Date.parse(record.startedAt)));
on("cost", ({ usd, eur }) => {
  $("cost").textContent = formats.money(eur == null ? "USD" : "EUR").format(eur ?? usd);
  $("cost").hidden = false;
});
watch(inCall, (isIn) => {
  clearInterval(ticking);
  if (isIn) ticking = setInterval(tick, TICK_MS);
});
