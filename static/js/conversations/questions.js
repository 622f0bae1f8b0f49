// The open questions: all of them on the home page, and its own on a conversation's.

import { ask } from "../api.js";
import { inCall } from "../call/state.js";
import { $, element, setChildren } from "../dom.js";
import { announceQuestion, drafts, questionCard } from "../question_card.js";
import { gettext } from "../words.js";
import { pageOf } from "./standing.js";
import { conversations, here, keep, onChange, questions } from "./store.js";
import { hideToast, showProblem } from "./toast.js";

const ANSWER_WITHIN_MS = 15_000;
const list = $("questions");
let cards; // {card, drawnFrom}, by id

async function answer(asked, body) {
  const { card } = cards.get(asked.id);
  if (card.ariaBusy) return;
  card.ariaBusy = true;
  hideToast();
  try {
    const signal = AbortSignal.timeout(ANSWER_WITHIN_MS);
    keep("question", await ask("POST", `/questions/${asked.id}/answer`, { body, signal }));
    drafts.delete(asked.id);
  } catch (refusal) {
    showProblem(refusal.message);
    if (refusal.isGone || refusal.reason === "already_decided") keep("question", { ...asked, state: "closed" });
  }
  card.ariaBusy = null;
}

function drawn(asked) {
  const row = conversations.get(asked.conversationId);
  const link = row && !here && pageOf(row);
  const item = { ...asked, question: asked.text, from: row?.name ?? asked.askerLabel, link };
  const isOffline = row?.online === false;
  const drawnFrom = JSON.stringify([item, isOffline]);
  const before = cards?.get(asked.id);
  if (before?.drawnFrom === drawnFrom) return before;
  const card = questionCard(item, (body) => answer(asked, body));
  if (isOffline) card.append(element("p.outcome", gettext("Its machine is offline. Your answer waits for it.")));
  if (cards && !before) announceQuestion(item);
  return { card, drawnFrom, conversationId: asked.conversationId };
}

export function isAskingInView({ id }) {
  return [...cards.values()].some(({ card, conversationId }) => {
    const { top, bottom } = conversationId === id ? card.getBoundingClientRect() : {};
    return bottom > 0 && top < innerHeight;
  });
}

onChange(() => {
  const belongs = ({ conversationId }) => !here || conversationId === here;
  const shown = inCall() ? [] : [...questions.values()].filter(belongs); // a call has its own window for them
  shown.sort((a, b) => Date.parse(a.askedAt) - Date.parse(b.askedAt)); // a new one pushes no other aside
  const hadFocus = list.contains(document.activeElement);
  cards = new Map(shown.map((asked) => [asked.id, drawn(asked)]));
  setChildren(
    list,
    [...cards.values()].map(({ card }) => card),
  );
  // Never to another card's button, which a second Enter would press.
  if (hadFocus && !list.contains(document.activeElement)) list.closest("[tabindex]").focus({ preventScroll: true });
});
