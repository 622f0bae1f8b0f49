// The history: an unbroken run of entries up to the newest, which grows upward a page at a time.

import { ask } from "../api.js";
import { inCall, watch } from "../call/state.js";
import { conversations, here, onChange } from "../conversations/store.js";
import { showProblem } from "../conversations/toast.js";
import { $, announce } from "../dom.js";
import * as news from "../events.js";
import { isFinal } from "../receipts.js";
import { entryElement } from "./entry.js";
import { addAbove, toEnd } from "./scrolling.js";

const PAGE = 30;
const list = $("journal");
const shown = new Map(); // {entry, element}, by ordinal
const receipts = new Map(); // from the news, which may overtake the entries that they belong to
let [start, end] = [0, 0]; // the ordinals shown, without `end`
let work = Promise.resolve();

/** One job at a time, so that pages always join up. */
function queue(job) {
  work = work.then(job).catch((refusal) => $("stale").hidden && showProblem(refusal.message));
}

async function entriesBefore(before, limit) {
  const { entries } = await ask("GET", `/conversations/${here}/history?before=${before}&limit=${limit}`);
  return entries.reverse();
}

/** Takes the place of the same entry, if that is shown and has changed. */
function draw(fetched) {
  const { relay, ordinal } = fetched;
  const entry = { ...fetched, relay: relay && !isFinal(relay) ? (receipts.get(relay.id) ?? relay) : relay };
  const before = shown.get(ordinal);
  if (JSON.stringify(before?.entry) === JSON.stringify(entry)) return before.element;
  const element = entryElement(entry);
  before?.element.replaceWith(element);
  shown.set(ordinal, { entry, element });
  return element;
}

function showBounds() {
  $("earlier").hidden = start === 0;
  $("whereabouts").hidden = start > 0;
}

async function loadNewer() {
  const { entryCount = 0, newestLine } = conversations.get(here) ?? {};
  if (entryCount <= end) return;
  const entries = await entriesBefore(entryCount, Math.min(entryCount - end, PAGE));
  if (end > 0 && !inCall() && entries.at(-1).role === "assistant") announce(newestLine);
  if (entries[0].ordinal > end) {
    shown.clear();
    list.replaceChildren();
    start = entries[0].ordinal;
    toEnd();
  }
  list.append(...entries.map(draw));
  end = entryCount;
  showBounds();
}

async function loadEarlier() {
  if (start === 0) return;
  const entries = await entriesBefore(start, PAGE);
  start = entries[0].ordinal;
  addAbove(() => {
    list.prepend(...entries.map(draw));
    showBounds();
  });
}

/** Receipts and calls go on changing after their entry is written. */
async function refresh() {
  receipts.clear();
  const mayChange = ({ relay, call }) => (relay && !isFinal(relay)) || (call && call.state !== "ended");
  const ordinals = [...shown.keys()].filter((ordinal) => mayChange(shown.get(ordinal).entry));
  let doneFrom = Infinity;
  for (const ordinal of ordinals.sort((a, b) => b - a)) {
    if (ordinal >= doneFrom) continue;
    doneFrom = Math.max(start, ordinal + 1 - PAGE);
    (await entriesBefore(ordinal + 1, ordinal + 1 - doneFrom)).forEach(draw);
  }
}

onChange(() => queue(loadNewer));
news.onConnect(() => queue(refresh));
watch(inCall, (isIn) => isIn || queue(refresh));
news.on("relay", ({ relay }) => {
  if (relay.conversationId !== here) return;
  receipts.set(relay.id, relay);
  for (const { entry } of shown.values()) if (entry.relay?.id === relay.id) draw(entry);
});

$("earlier").onclick = () => queue(loadEarlier);
new IntersectionObserver((sightings) => sightings.at(-1).isIntersecting && queue(loadEarlier), {
  root: $("thread"),
  rootMargin: "400px",
}).observe($("earlier"));
