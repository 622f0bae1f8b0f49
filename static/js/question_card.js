// One decision or permission, in a call or outside one: what is asked, and either its buttons or its outcome.

import { coloured } from "./colours.js";
import { offerDictation } from "./dictation/button.js";
import { announce, element, icon, tool, withAttributes } from "./dom.js";
import { guard } from "./steady.js";
import { clockTime, fill, gettext } from "./words.js";

const LONGEST_ANSWER = 4000;
const DIFF_LINES = { "+": "span.hljs-addition", "-": "span.hljs-deletion" };
export const drafts = new Map(); // the form for an own answer, by question; it outlasts a redraw, and so does its dictation

export const isPermission = ({ kind }) => kind === "permission";

const headline = (item) =>
  isPermission(item) ? fill(gettext("Wants to use %(tool)s"), { tool: item.tool || gettext("a tool") }) : item.question;

export function announceQuestion(item) {
  announce(fill(gettext("%(from)s asks: %(question)s"), { from: item.from, question: headline(item) }));
}

function choices(item, decide) {
  const choice = (answer, ...label) => {
    const isChosen = item.verdict === answer.verdict && item.option === (answer.option ?? null);
    const button = withAttributes(element("button", ...label), { "aria-pressed": isChosen });
    button.onclick = () => decide(answer);
    return button;
  };
  const option = (text, option) => {
    const isRecommended = option === item.recommend;
    const mark = isRecommended ? [icon("star"), element("span.unseen", `${gettext("Recommended")}: `)] : [];
    const description = item.descriptions?.[option];
    return choice({ verdict: "option", option }, ...mark, text, description && element("small", description));
  };
  if (isPermission(item))
    return [
      choice({ verdict: "no" }, icon("x"), gettext("Deny")),
      choice({ verdict: "yes" }, icon("check"), gettext("Allow")),
    ];
  if (item.options.length) return item.options.map(option);
  return [
    choice({ verdict: "yes" }, icon("thumbs-up"), gettext("Yes")),
    choice({ verdict: "no" }, icon("thumbs-down"), gettext("No")),
  ];
}

function answerForm() {
  const label = gettext("Answer in your own words");
  const field = withAttributes(element("input"), {
    "aria-label": label,
    placeholder: label,
    maxlength: LONGEST_ANSWER,
  });
  const form = element("form.typing", field, Object.assign(tool("arrow-up", gettext("Send")), { type: "submit" }));
  const opener = tool("pencil", label);
  form.hidden = true;
  opener.onclick = () => {
    form.hidden = !form.hidden;
    field.focus();
  };
  offerDictation(field);
  return { field, form, opener };
}

function ownAnswer(id, decide) {
  if (!drafts.has(id)) drafts.set(id, answerForm());
  const { field, form, opener } = drafts.get(id);
  const focused = document.activeElement;
  if (form.contains(focused)) queueMicrotask(() => focused.focus({ preventScroll: true })); // once it is in the new card
  form.onsubmit = (event) => {
    event.preventDefault();
    if (field.value.trim()) decide({ verdict: "other", text: field.value });
  };
  return { form, opener };
}

function outcome({ verdict, option, options, answer, by, decided_at: decidedAt }) {
  const chosen = answer ?? options[option] ?? (verdict === "yes" ? gettext("Yes") : gettext("No"));
  return element(
    "p.outcome",
    icon(verdict === "no" ? "x" : "check"),
    element("b", chosen),
    `${by}, ${clockTime(decidedAt)}`,
  );
}

function inTerminal({ options }) {
  const listed = options.length > 0 && element("p.hint", options.join(" · "));
  return element("div", listed, element("p.outcome", icon("terminal"), gettext("Answer this in its terminal.")));
}

function context(item) {
  const diffLine = (line) => (line[0] in DIFF_LINES ? element(DIFF_LINES[line[0]], line) : line);
  const content = isPermission(item) ? element("code", ...item.context.split(/(?<=\n)/).map(diffLine)) : item.context;
  return withAttributes(element("div.context", content), { tabindex: 0 });
}

/** `item` is as in a call's packets. Without `decide`, it cannot be answered any more. */
export function questionCard(item, decide) {
  const isHere = item.answerable !== false;
  const own = item.state === "open" && isHere && !isPermission(item) && ownAnswer(item.id, decide);
  const number = element(
    "span.number",
    item.number ? `#${item.number}` : icon(isPermission(item) ? "shield" : "circle-help"),
  );
  const asker = item.link ? withAttributes(element("a", item.from), { href: item.link }) : item.from;
  const answering = () => (isHere ? guard(element("div.choices", ...choices(item, decide))) : inTerminal(item));
  const made = element(
    `li.decision.${decide ? item.state : "settled"}`,
    element("p.byline", number, element("b.speaker", asker), own.opener),
    element("p.question", headline(item)),
    isPermission(item) && element("pre.command", element("code", item.question)),
    decide && item.context && context(item),
    decide && item.verdict !== "other" ? answering() : outcome(item),
    own.form,
  );
  made.classList.toggle("permission", isPermission(item));
  return coloured(made, item.from);
}
