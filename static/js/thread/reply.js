// The reply box. Its draft outlasts a failure and a reload, with the id that keeps it from being sent twice.

import { ask } from "../api.js";
import { isMain } from "../conversations/standing.js";
import { conversations, here, onChange, questions } from "../conversations/store.js";
import { offerDictation } from "../dictation/button.js";
import { $ } from "../dom.js";
import { fill, gettext } from "../words.js";
import { toEnd } from "./scrolling.js";

const DRAFT = `voicehook.draft.${here}`;
const SEND_WITHIN_MS = 15_000;
const [form, field] = [$("replying"), $("reply")];
const longest = Number(field.dataset.longest);
const hasKeyboard = matchMedia("(hover: hover)");
const draft = JSON.parse(sessionStorage.getItem(DRAFT)) ?? { text: "" }; // and `tried`, until the server confirms it
let failure = "";

function waitingQuestion() {
  const takesWords = (asked) => asked.conversationId === here && asked.kind === "decision" && asked.answerable;
  return [...questions.values()].find(takesWords)?.id ?? null;
}

function write(text) {
  if (!draft.text) draft.answers = waitingQuestion(); // and never one that comes up while they are being written
  if (field.value !== text) field.value = text;
  draft.text = text;
  sessionStorage.setItem(DRAFT, JSON.stringify(draft));
  failure = "";
  render();
}

/** Adds words to the draft, for the person to finish. */
export function offer(text) {
  write([field.value.trim(), text].filter(Boolean).join("\n"));
  field.focus();
}

async function send(route) {
  const { text } = draft;
  if (form.ariaBusy || !text.trim()) return;
  if (draft.tried?.text !== text)
    draft.tried = { text, requestId: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  write(text);
  form.ariaBusy = true;
  try {
    if (text.length > longest)
      throw new RangeError(fill(gettext("A message has at most %(longest)s characters."), { longest }));
    const signal = AbortSignal.timeout(SEND_WITHIN_MS);
    await ask("POST", `/conversations/${here}/relay`, { body: { ...draft.tried, route, answers: draft.answers ?? null }, signal });
    delete draft.tried;
    draft.answers = null;
    write(draft.text.startsWith(text) ? draft.text.slice(text.length) : draft.text);
    toEnd();
  } catch (refusal) {
    if (refusal.mayPass === false) draft.answers = null; // its question is gone, and a second try is a plain message
    failure = `${refusal.message} ${gettext("Your words are still here.")}`;
  }
  form.ariaBusy = null;
  render();
}

function outlook(row) {
  if (row.endedAt) return "";
  if (!row.online) return gettext("Its machine is offline. Your words wait for it.");
  if (questions.has(draft.answers)) return gettext("What you send answers its question.");
  return row.takesWords ? "" : gettext("Your words wait until it can take them.");
}

function render() {
  const row = conversations.get(here);
  if (!row) return;
  form.hidden = (!isMain(row) || Boolean(row.endedAt)) && !draft.text;
  $("over").hidden = !row.endedAt;
  $("watch-only").hidden = isMain(row) || Boolean(row.endedAt);
  $("outlook").textContent = draft.text && outlook(row);
  $("send-now").hidden = !(draft.text && row.takesSupplement && row.online);
  $("unsent").hidden = !failure;
  $("unsent").textContent = failure;
}

// The person may have typed before this script came, and some browsers bring the draft back by themselves.
write(field.value.startsWith(draft.text) ? field.value : [draft.text, field.value].filter(Boolean).join("\n"));
field.oninput = () => write(field.value);
field.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || !hasKeyboard.matches) return;
  event.preventDefault();
  form.requestSubmit();
};
form.onsubmit = (event) => {
  event.preventDefault();
  send(event.submitter?.value || "deliver");
};
offerDictation(field);
onChange(render);
