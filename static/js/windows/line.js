// One line of the transcript.

import { nameOf, nameOfVoice } from "../call/people.js";
import { coloured } from "../colours.js";
import { element, icon } from "../dom.js";
import { formatAgentsWords } from "../formatting.js";
import { FATES } from "../receipts.js";
import { clockTime, fill, formats, gettext } from "../words.js";

/** What became of a person's turn: `[icon, words]`, or nothing for one that was said before. */
function delivery({ sending, final, wake, addressed_by: addressedBy, stored, earlier, receipt }) {
  if (stored || earlier) return undefined;
  if (receipt) return [FATES[receipt].symbol, FATES[receipt].words];
  if (sending) return sending === "failed" ? ["circle-alert", gettext("Not sent")] : ["ellipsis", gettext("Sending…")];
  if (!final) return ["ellipsis", gettext("Hearing…")];
  if (wake?.ids.length)
    return ["check-check", fill(gettext("Sent to %(names)s"), { names: formats.list.format(wake.ids.map(nameOf)) })];
  if (!wake || addressedBy === "delta") return ["check", gettext("Handled by Delta")];
  return ["minus", gettext("No agent got this")];
}

/** A line that is being spoken, as `[said, still to come]`. The word that is sounding counts as said. */
export function spokenSoFar({ text, heardChars }) {
  if (heardChars === undefined) return [text, ""];
  const heard = [...text].slice(0, heardChars).join(""); // the server counts code points
  const end = heard.length + text.slice(heard.length).match(/^\s*\S*/)[0].length;
  return [text.slice(0, end), text.slice(end)];
}

/** The words, with a label wherever the voice changes. */
const byVoice = ({ voices, speaker }) =>
  voices.flatMap((voice, at) =>
    at ? [" ", element("span.pill", nameOfVoice(voice) ?? speaker), " ", voice.text] : [voice.text],
  );

export function renderLine(item, line) {
  const { role, unspoken, voices = [] } = line;
  const speaker = nameOfVoice(voices[0]) ?? line.speaker;
  const [said, coming] = spokenSoFar(line);
  const words = voices.length > 1 ? byVoice(line) : [element("span.text", said)];
  const rest =
    unspoken &&
    element("span.unspoken", " ", element("span.pill", gettext("Not spoken")), " ", element("span.text", unspoken));
  const [symbol, fate] = (role === "user" && delivery(line)) || [];
  item.className = line.final ? role : `${role} interim`;
  coloured(item, speaker, role).replaceChildren(
    element("p.byline", element("b.speaker", speaker), element("time", clockTime(line.t))),
    element("div.words", ...words, coming && element("span.coming", coming), rest),
  );
  if (fate) item.append(element("p.delivery", icon(symbol), fate));
  if (line.final && role !== "user") formatAgentsWords(item);
}
