// Gets a ticket for the audio socket, as the owner or as a guest.

import { ask } from "../api.js";
import { $ } from "../dom.js";
import { state } from "./state.js";

const REJOIN_WITHIN_MS = 5000;
export const room = document.body.dataset.guestOf;

export const isGuest = Boolean(room);

/** What the page's switch shows, if it has one. Otherwise the voice settings decide. */
export const chosenMode = () => $("live-mode") && ($("live-mode").checked ? "live" : "pipeline");

/** A way back into the call that this page knows. */
export function readmission() {
  const signal = AbortSignal.timeout(REJOIN_WITHIN_MS);
  if (!isGuest) return ask("POST", `/voice/calls/${state.callId}/tickets`, { signal });
  const code = new URLSearchParams(location.search).get("guest");
  return ask("POST", "/voice/guests", { signal, body: { room, code, name: state.name } });
}

/** Into that call if it is still open, or else into a new one. */
export async function admission() {
  try {
    if (isGuest || state.callId) return await readmission();
  } catch (refusal) {
    if (isGuest || !refusal.isGone) throw refusal;
  }
  return ask("POST", "/voice/calls", { body: { mode: chosenMode() } });
}
