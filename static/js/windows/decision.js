// One decision: its question, and either its buttons or its outcome.

import { coloured } from "../colours.js";
import { element, icon, tool, withAttributes } from "../dom.js";
import { clockTime, gettext } from "../words.js";

const LONGEST_ANSWER = 4000;
export const drafts = new Map(); // own answers by decision, which outlast a redraw

function choices(item, decide) {
  const choice = (answer, ...label) => {
    const isChosen = item.verdict === answer.verdict && item.option === (answer.option ?? null);
    const button = withAttributes(element("button", ...label), { "aria-pressed": isChosen });
    button.onclick = () => decide(answer);
    return button;
  };
  const yesOrNo = () => [
    choice({ verdict: "yes" }, icon("thumbs-up"), gettext("Yes")),
    choice({ verdict: "no" }, icon("thumbs-down"), gettext("No")),
  ];
  const options = item.options.map((text, option) => {
    const mark = option === item.recommend ? [icon("star"), element("span.unseen", `${gettext("Recommended")}: `)] : [];
    return choice({ verdict: "option", option }, ...mark, text);
  });
  return element("div.choices", ...(options.length ? options : yesOrNo()));
}

function ownAnswer(id, decide) {
  const label = gettext("Answer in your own words");
  const field = withAttributes(element("input"), {
    "aria-label": label,
    placeholder: label,
    maxlength: LONGEST_ANSWER,
  });
  const form = element("form.typing", field, Object.assign(tool("arrow-up", gettext("Send")), { type: "submit" }));
  const opener = tool("pencil", label);
  field.value = drafts.get(id) ?? "";
  field.oninput = () => drafts.set(id, field.value);
  form.hidden = !field.value;
  form.onsubmit = (event) => {
    event.preventDefault();
    if (field.value.trim()) decide({ verdict: "other", text: field.value });
  };
  opener.onclick = () => {
    form.hidden = !form.hidden;
    field.focus();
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

/** Without `decide`, it cannot be answered any more. */
export function decisionElement(item, decide) {
  const own = item.state === "open" && ownAnswer(item.id, decide);
  const made = element(
    `li.decision.${decide ? item.state : "settled"}`,
    element("p.byline", element("span.number", `#${item.number}`), element("b.speaker", item.from), own.opener),
    element("p.question", item.question),
    decide && item.verdict !== "other" ? choices(item, decide) : outcome(item),
    own.form,
  );
  return coloured(made, item.from);
}
