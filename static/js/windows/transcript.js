// The lines of the call in the order in which they began, each updated in place; the caption; and typing.

import { nameOf } from "../call/people.js";
import { send } from "../call/session.js";
import { on, state, update } from "../call/state.js";
import { offerDictation } from "../dictation/button.js";
import { $, announce, element } from "../dom.js";
import { Following } from "../following.js";
import { gettext } from "../words.js";
import { renderLine, spokenSoFar } from "./line.js";

const LARGEST_FRAME_BYTES = 16384;
const list = $("transcript").firstElementChild;
const following = new Following($("transcript"));
const items = new Map(); // each has its `line`
const unconfirmed = new Set(); // ids of typed lines that the server has not sent back yet
let typedCount = 0;

const letters = (text) => text.replace(/[^\p{L}\p{N}]/gu, "");

function show(line) {
  if (!items.has(line.id)) {
    if (line.role === "user" && line.final) confirm(line);
    items.set(line.id, insert(line));
  }
  const item = Object.assign(items.get(line.id), { line });
  renderLine(item, line);
  for (const near of [item.previousElementSibling, item]) if (isReadOutNext(near)) remove(near.line.id);
  const [said] = spokenSoFar(line);
  if (said && !line.stored && !line.earlier) $("caption").firstChild.textContent = said;
}

/** A ring's result is both the last of what went before the call and the first thing said in it. */
function isReadOutNext(item) {
  const [line, next] = [item?.line, item?.nextElementSibling?.line];
  if (!line?.earlier || line.role === "user" || !next || next.earlier || next.speaker !== line.speaker) return false;
  return letters(next.text).endsWith(letters(line.text));
}

function insert({ t }) {
  let earlier = list.lastElementChild;
  while (earlier?.line.t > t && !earlier.line.sending) earlier = earlier.previousElementSibling;
  return list.insertBefore(element("li"), earlier ? earlier.nextSibling : list.firstChild);
}

function remove(id) {
  items.get(id).remove();
  items.delete(id);
  unconfirmed.delete(id);
}

function confirm({ text }) {
  const id = [...unconfirmed].find((id) => letters(items.get(id).line.text) === letters(text));
  if (id) remove(id);
}

function amend(id, change) {
  if (items.has(id)) show({ ...items.get(id).line, ...change });
}

const isHalfHeard = (line) => line.role === "user" && !line.final && !line.sending;

function dropHalfHeard(isMeant) {
  for (const [id, { line }] of items) if (isHalfHeard(line) && isMeant(line)) remove(id);
}

const notSent = () => [...unconfirmed].map((id) => items.get(id).line).filter((line) => line.sending === "failed");

/** What was typed and is not in the record goes back into the box. It is not sent unasked: an agent may have it. */
function offerAgain() {
  const fresh = notSent().filter((line) => !line.offered);
  if ($("typed").value || !fresh.length) return;
  $("typed").value = fresh.map((line) => line.text).join(" ");
  for (const line of fresh) line.offered = true;
}

on("transcript", (line) => {
  const isNews = line.final && !line.earlier && !items.get(line.id)?.line.receipt;
  show(line);
  if (isNews) announce(`${line.speaker}: ${line.text} ${line.unspoken ?? ""}`);
});
on("transcript.live", (line) => {
  if (line.phase === "start") show({ ...line, heardChars: items.get(line.id)?.line.heardChars ?? 0 });
});
on("transcript.progress", ({ id, heard_chars: heardChars }) => items.get(id)?.line.final || amend(id, { heardChars }));
on(
  "room.hearing",
  ({ identity, state: heard }) => heard === "nothing" && dropHalfHeard((line) => line.speaker === nameOf(identity)),
);
on("record", ({ transcript }) => {
  for (const line of transcript) {
    if (!items.get(line.id)?.line.final) show({ ...line, t: Date.parse(line.at) / 1000, final: true, stored: true });
  }
  offerAgain();
});
on("dropped", () => {
  dropHalfHeard((line) => line.speaker !== state.name);
  for (const [id, { line }] of items) if (isHalfHeard(line) || unconfirmed.has(id)) amend(id, { sending: "failed" });
});
on("began", () => {
  [...items.keys()].forEach(remove);
  $("caption").firstChild.textContent = "";
  following.resume();
});

offerDictation($("typed"));
$("typing").onsubmit = (event) => {
  event.preventDefault();
  const control = { type: "text", text: $("typed").value.trim() };
  if (!control.text || state.phase !== "live") return;
  if (new Blob([JSON.stringify(control)]).size > LARGEST_FRAME_BYTES) {
    return update({ problem: gettext("That is too long. Send it in parts of 16 KB.") });
  }
  for (const failed of notSent()) if (control.text.includes(failed.text)) remove(failed.id);
  const id = `typed-${++typedCount}`;
  send(control);
  unconfirmed.add(id);
  show({ id, role: "user", speaker: state.name, text: control.text, t: Date.now() / 1000, sending: "begun" });
  $("typed").value = "";
  following.resume();
  if (state.microphone !== "failed") update({ problem: "" });
};

on("arranged", () => following.keepUp());
