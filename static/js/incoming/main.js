// Every page of a signed-in person rings, and tells the server whether anyone is looking.

import { ask } from "../api.js";
import { announce } from "../dom.js";
import { on, onConnect } from "../events.js";
import { gettext } from "../words.js";
import { card, hide, part, show } from "./card.js";
import { startTone, stopTone } from "./tone.js";

const HEARTBEAT_MS = 15_000;
const LONGEST_SILENCE_MS = 60_000; // with the server gone for this long, the page stops ringing

let ringId;
let isAudible = false;
let wasVisible = false;
let noticedId; // the last one that the server knows to have been seen or heard here
let changes = 0; // so that an answer which news has overtaken is dropped
let givingUp;
let pickUp;

/** For the page that can hold a call. It also picks up a ring that was accepted elsewhere in this browser. */
export function answerWith(start) {
  pickUp = start;
  navigator.serviceWorker?.addEventListener("message", ({ data }) => acceptIfOpen(data.acceptedId));
  const wanted = new URLSearchParams(location.search).get("ring");
  if (!wanted) return;
  history.replaceState(null, "", location.pathname + location.hash);
  acceptIfOpen(wanted);
}

function acceptIfOpen(id) {
  ask("GET", `/voice/rings/${encodeURIComponent(id)}`).then((ring) => accept(ring.id), complain);
}

function complain({ message }) {
  show({ title: "Voicehook", text: message });
}

async function accept(id) {
  follow(null);
  if (!pickUp) return location.assign(`/?ring=${id}`);
  await pickUp(id);
  report(); // a start that failed leaves it ringing
}

async function follow(ring) {
  changes++;
  const id = ring?.state === "ringing" ? ring.id : undefined;
  if (id) show(ring);
  if (id === ringId) return;
  if (ringId) closeNotification(ringId);
  [ringId, isAudible] = [id, false];
  stopTone();
  if (!id) return hide();
  announce(`${gettext("Incoming call")}: ${ring.title}. ${ring.text}`);
  if (!document.hidden) report();
  isAudible = await startTone(ring.silentForMs);
  if (document.hidden && isAudible) report();
}

async function report(id = ringId) {
  const ringing = id !== noticedId && (isAudible || !document.hidden) ? id : undefined;
  const visible = !document.hidden || (wasVisible ? false : undefined); // a tab that stays hidden speaks for no other
  const asked = ++changes;
  wasVisible = !document.hidden;
  try {
    const { ring } = await ask("POST", "/voice/presence", { body: { visible, ringing } });
    noticedId = ringing ?? noticedId;
    if (asked === changes) follow(ring);
  } catch (refusal) {
    console.warn(refusal);
  }
}

async function closeNotification(tag) {
  const registration = await navigator.serviceWorker?.getRegistration();
  for (const notification of (await registration?.getNotifications?.({ tag })) ?? []) notification.close();
}

function decline() {
  const id = ringId;
  follow(null);
  ask("POST", `/voice/rings/${id}/decline`).catch((refusal) => refusal.isGone || complain(refusal));
}

part("accept").onclick = () => accept(ringId);
part("decline").onclick = decline;
card.onkeydown = ({ key }) => key === "Escape" && (ringId ? decline() : hide());

on("voice_ring", ({ ring }) => follow(ring));
on("voice_ring_end", ({ ring }) => ring.id === ringId && follow(null));
on("notice", ({ ring }) => {
  if (ringId) return;
  show(ring);
  announce(`${ring.title}: ${ring.text}`);
  if (!document.hidden) report(ring.id);
});
on("disconnected", () => (givingUp ??= setTimeout(follow, LONGEST_SILENCE_MS, null)));
onConnect(() => {
  givingUp = clearTimeout(givingUp);
  report();
});
document.addEventListener("visibilitychange", () => document.hidden && report()); // showing it connects anew
setInterval(() => document.hidden || report(), HEARTBEAT_MS);
