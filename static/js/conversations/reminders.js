// Tells of what happens out of sight: in the tab's title, and in a reminder when an agent stops.

import { inCall, update } from "../call/state.js";
import * as news from "../events.js";
import { fateOf } from "../receipts.js";
import { isAskingInView } from "./questions.js";
import { isMain, lamp, latest, needsPerson, pageOf, standing, stateWords } from "./standing.js";
import { conversations, here, onChange, onReport, questions, switches } from "./store.js";
import { showProblem, showToast } from "./toast.js";

let stopped; // the row as it was then, until it is shown
let reminder;

function hasStopped(row, before) {
  if (!before || !isMain(row)) return false;
  const isNewTurn = row.stopKey !== before.stopKey;
  if (needsPerson(row)) return isNewTurn || row.state !== before.state;
  return ["finished", "waiting_on"].includes(standing(row)) && !row.awaited && (isNewTurn || Boolean(before.awaited));
}

function remind(row) {
  if (document.hidden) update({ unseen: true });
  if (inCall() || row.id === here || isAskingInView(row)) return;
  const question = [...questions.values()].find(({ conversationId }) => conversationId === row.id);
  const detail = [stateWords(row), question?.text ?? latest(row)].filter(Boolean).join(" · ");
  reminder = { row, takeBack: showToast({ sign: lamp(row.state), title: row.name, detail, href: pageOf(row) }) };
}

function isStillTrue(row) {
  const now = conversations.get(row.id);
  return switches.duty && now && (!needsPerson(row) || needsPerson(now));
}

onReport((row, before) => hasStopped(row, before) && (stopped = row));
onChange(() => {
  if (reminder && !isStillTrue(reminder.row)) reminder.takeBack();
  if (stopped && isStillTrue(stopped)) remind(stopped);
  stopped = undefined;

  const askers = new Set([...questions.values()].map(({ conversationId }) => conversationId));
  const inProse = [...conversations.values()].filter((row) => needsPerson(row) && !askers.has(row.id));
  update({ needs: questions.size + inProse.length });
});
news.on("relay", ({ relay }) => {
  const [row, { words, isAmiss }] = [conversations.get(relay.conversationId), fateOf(relay)];
  if (isAmiss && row && row.id !== here) showProblem(row.name, { detail: words, href: pageOf(row) });
});
document.addEventListener("visibilitychange", () => update({ unseen: false }));
