// The decision board, and every way of showing that something waits on it.

import { publish } from "../call/session.js";
import { emit, on, state, update, watch } from "../call/state.js";
import { $, setChildren } from "../dom.js";
import { announceQuestion, drafts, questionCard } from "../question_card.js";
import { fill, gettext, ngettext } from "../words.js";
import { arrange, isReadable, reveal } from "./desk.js";
import { isInFocus } from "./sections.js";

const CHANGE_WINDOW_MS = 10_000;
const list = $("decisions");
const entries = new Map(); // {item, element}, by id
const announced = new Set();
// An answer from this page keeps its place while it can be changed, so that no other button slides under the finger.
const changeable = new Set();
const unconfirmed = new Set();

const NOT_SENT = gettext("Your answer was not sent. Give it again once connected.");
const reportNotSent = () => update({ problem: NOT_SENT });

function decide(item, answer) {
  const { id, revision } = item;
  if (state.phase !== "live") return reportNotSent();
  publish("delta.decide", { id, revision, ...answer });
  if (state.problem === NOT_SENT) update({ problem: "" });
  if (entries.get(id).item.state === "open") unconfirmed.add(id);
  if (changeable.has(id) || !item.number) return; // only the call's own decisions have a number, and can be changed
  changeable.add(id);
  setTimeout(() => {
    changeable.delete(id);
    if (entries.get(id)?.item.state === "decided") put(entries.get(id).item);
  }, CHANGE_WINDOW_MS);
}

function put(item) {
  unconfirmed.delete(item.id);
  const isLive = item.state === "open" || changeable.has(item.id);
  const hadFocus = entries.get(item.id)?.element.contains(document.activeElement);
  const element = questionCard(item, isLive ? (answer) => decide(item, answer) : undefined);
  entries.set(item.id, { item, element, isLive });
  render();
  if (hadFocus) (element.querySelector("[aria-pressed=true]") ?? list.parentElement).focus({ preventScroll: true });
  if (item.state === "open") notice(item);
}

function notice(item) {
  reveal("dec");
  if (announced.has(item.id)) return;
  announced.add(item.id);
  announceQuestion(item);
  emit("asked");
}

function render() {
  const inOrder = [...entries.values()].sort((a, b) => a.item.at - b.item.at || a.item.number - b.item.number);
  const settled = inOrder.filter(({ isLive }) => !isLive).reverse();
  const open = inOrder.filter(({ item }) => item.state === "open");
  setChildren(
    list,
    [...inOrder.filter(({ isLive }) => isLive), ...settled].map(({ element }) => element),
  );
  for (const { item, element } of inOrder) element.classList.toggle("folded", !isInFocus(item.from));

  const [count, question] = $("waiting").querySelector("span").children;
  count.textContent = fill(ngettext("%(count)s decision waits", "%(count)s decisions wait", open.length), {
    count: open.length,
  });
  question.textContent = open[0]?.item.question ?? "";
  $("waiting").hidden = !open.length || isReadable("dec");
  update({ decisions: open.length });
}

on("delta.decisions", ({ op, item, id }) => {
  if (op === "upsert") return put(item);
  if (entries.get(id)?.element.contains(document.activeElement)) list.parentElement.focus({ preventScroll: true });
  if (op === "reset") entries.clear();
  else entries.delete(id);
  render();
});
on("dropped", () => [...unconfirmed].some((id) => entries.has(id)) && reportNotSent());
on("began", () => [entries, announced, changeable, unconfirmed, drafts].forEach((kept) => kept.clear()));
on("arranged", render);
on("asked", () => navigator.userActivation?.hasBeenActive && navigator.vibrate?.([80, 60, 80]));
$("waiting").onclick = () => {
  arrange({ cmd: "window", win: "dec", state: "open" });
  list.parentElement.focus();
};

watch(
  ({ decisions }) => decisions,
  (count) => {
    document.querySelector("[data-tab=dec] .badge").textContent = count || "";
    list.closest(".window").classList.toggle("urgent", count > 0);
  },
);
