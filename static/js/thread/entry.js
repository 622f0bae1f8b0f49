// One entry of the journal: the agent's words, the person's with their receipt, or a call.

import { element, icon, withAttributes } from "../dom.js";
import { markdown } from "../markdown.js";
import { isPermission } from "../question_card.js";
import { FATES, fateOf } from "../receipts.js";
import { duration, formats, gettext } from "../words.js";
import { offer } from "./reply.js";

function time({ at }) {
  const date = new Date(at);
  const format = date.toDateString() === new Date().toDateString() ? formats.time : formats.date;
  return withAttributes(element("time", format.format(date)), { datetime: at });
}

function callCard(entry) {
  const { call } = entry;
  const card = (tag, title, note, ...more) =>
    element(
      `${tag}.call-card`,
      icon("phone"),
      element("span", element("b", title), element("small", time(entry), note && ` · ${note}`)),
      ...more,
    );
  if (!call) return card("p", gettext("A call that has been deleted"));
  if (call.state !== "ended") return card("p", gettext("In a call"));
  if (!call.startedAt) return card("p", gettext("A call that never connected"));
  const length = duration((Date.parse(call.endedAt) - Date.parse(call.startedAt)) / 1000);
  const link = card("a", gettext("Read this call"), length, icon("chevron-right"));
  return withAttributes(link, { href: `/history/${call.id}` });
}

function personsWords(entry) {
  const { text, relay, answers, unsent } = entry;
  const fate = unsent ? FATES.unsent : relay && fateOf(relay);
  const verdicts = answers && isPermission(answers) && { yes: gettext("Allow"), no: gettext("Deny") };
  const quoted = answers && element("q", verdicts ? element("code", answers.text) : answers.text);
  const again = fate?.isAmiss && !verdicts && element("button.small", icon("pencil"), gettext("Put in the reply box"));
  if (again) again.onclick = () => offer(text);
  return [
    element("p.words", quoted, verdicts ? (verdicts[text] ?? gettext("Left to its terminal")) : text),
    element(
      fate?.isAmiss ? "p.delivery.amiss" : "p.delivery",
      time(entry),
      fate && element("span", icon(fate.symbol), fate.words),
    ),
    again,
  ];
}

export function entryElement(entry) {
  if (entry.role === "call") return element("li", callCard(entry));
  if (entry.role === "user") return element("li.user", element("span.unseen", gettext("You")), ...personsWords(entry));
  return element("li.assistant", markdown(entry.text), time(entry));
}
