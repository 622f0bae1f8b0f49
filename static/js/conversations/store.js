// The account's conversations, open questions and switches: read whenever the news may have a gap, then kept up by it.

import { ask } from "../api.js";
import { inCall, watch } from "../call/state.js";
import { $ } from "../dom.js";
import * as news from "../events.js";

const RETRY_MS = 3000;
const STREAM_WITHIN_MS = 500;

export const here = document.body.dataset.conversation; // the id of the one whose page this is
export const conversations = new Map();
export const questions = new Map();
export const switches = {};

const KEEP = {
  conversation: (row) =>
    row.endedAt && row.id !== here ? conversations.delete(row.id) : conversations.set(row.id, row),
  question: (asked) => (asked.state === "open" ? questions.set(asked.id, asked) : questions.delete(asked.id)),
  switches: (positions) => Object.assign(switches, positions),
};
const painters = [];
const observers = [];
let meanwhile; // what came in during the read that is under way, and may be newer than its result
let isRead = false;
let isCutOff = false; // from the news
let painting;

/** `paint` runs after the first read, once after each burst of changes, and when a call begins or ends. */
export const onChange = (paint) => painters.push(paint);

/** `observe(row, before)` runs for each change as it happens, and never for what a read finds. */
export const onReport = (observe) => observers.push(observe);

export function keep(kind, value) {
  KEEP[kind](value);
  meanwhile?.push([kind, value]);
  if (isRead) painting ??= setTimeout(paint);
}

function paint() {
  painting = undefined;
  for (const painter of painters) painter();
}

async function read() {
  const since = (meanwhile = []);
  const paths = ["/conversations", "/questions", "/switches", ...(here ? [`/conversations/${here}`] : [])];
  try {
    const [rows, asked, positions, brief] = await Promise.all(paths.map((path) => ask("GET", path)));
    if (since !== meanwhile) return;
    conversations.clear();
    questions.clear();
    [...rows, ...(brief ? [brief.conversation] : [])].forEach(KEEP.conversation);
    asked.forEach(KEEP.question);
    KEEP.switches(positions);
  } catch (refusal) {
    if (since !== meanwhile) return;
    if (refusal.isGone) return location.replace("/c/"); // deleted on another device
    if (refusal.mayPass) setTimeout(read, RETRY_MS);
    return showStale(!refusal.mayPass);
  }
  for (const [kind, value] of since) KEEP[kind](value);
  meanwhile = undefined;
  isRead = true;
  $("stale").hidden = !isCutOff;
  paint();
}

function showStale(isSignedOut) {
  const [unreachable, signedOut] = $("stale").querySelectorAll("span");
  unreachable.hidden = isSignedOut;
  signedOut.hidden = !isSignedOut;
  $("stale").hidden = false;
}

news.on("conversation", ({ conversation: row }) => {
  if (isRead) for (const observe of observers) observe(row, conversations.get(row.id));
});
for (const kind of Object.keys(KEEP)) news.on(kind, (item) => keep(kind, item[kind]));
news.on("conversation_deleted", ({ id }) => id === here && location.replace("/c/"));
news.on("connected", () => (isCutOff = false));
news.on("disconnected", ({ signedOut }) => {
  isCutOff = true;
  showStale(signedOut);
});
watch(inCall, () => isRead && paint());
news.onConnect(read);
setTimeout(() => isRead || meanwhile || read(), STREAM_WITHIN_MS); // a proxy may hold the stream back
