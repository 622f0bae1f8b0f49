// A chip for each person and agent in the call.

import { coloured } from "../colours.js";
import { $, announce, element, icon } from "../dom.js";
import { fill, gettext } from "../words.js";
import { emit, on, state, update, watch } from "./state.js";

const VOICEBOT_KIND = 4;
const MARKS = [
  ["vh.away", "moon", gettext("Away")],
  ["vh.mic_muted", "mic-off", gettext("Muted")],
  ["vh.speaker_muted", "volume-x", gettext("Not listening")],
];
const names = new Map(); // also of those who have left

export const nameOf = (identity) => names.get(identity) ?? identity;

/** What to call a voice at somebody's microphone. Nothing, if it is their own and has no name. */
export const nameOfVoice = ({ name, background, number } = {}) =>
  name ?? (background ? fill(gettext("Voice %(number)s"), { number }) : undefined);

/** Its emoji, or else its initial. */
export const faceOf = ({ name, attributes }) => attributes["vh.emoji"] ?? [...name][0].toUpperCase();

function chip(peer, isSpeaking) {
  const { name, attributes } = peer;
  const marks = MARKS.filter(([attribute]) => attributes[attribute] === "1").map(([, symbol, label]) =>
    Object.assign(element("span.mark", icon(symbol), element("span.unseen", label)), { title: label }),
  );
  const made = element("li.chip", element("span.face", faceOf(peer)), element("span.name", name), ...marks);
  made.firstChild.setAttribute("aria-hidden", true);
  made.classList.toggle("speaking", isSpeaking);
  made.title = attributes["vh.model"] || name;
  return coloured(made, name, peer.operator ? "operator" : "user");
}

on("room.peers", ({ peers }) => {
  for (const { identity, name } of peers) {
    const isNews = state.peers.length && !names.has(identity) && name !== state.name;
    names.set(identity, name);
    if (!isNews) continue;
    announce(fill(gettext("%(name)s has joined"), { name }));
    emit("arrived");
  }
  update({ peers: peers.filter((peer) => peer.kind !== VOICEBOT_KIND) });
});
on("began", () => names.clear());

watch(
  ({ peers, talker, speaker }) => [peers, talker ?? speaker?.name],
  ([peers, voice]) => $("peers").replaceChildren(...peers.map((peer) => chip(peer, peer.name === voice))),
);
