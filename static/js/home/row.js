// One conversation in the roster.

import { callWith } from "../call/session.js";
import { isMain, lamp, latest, pageOf, standing, stateWords } from "../conversations/standing.js";
import { element, tool, withAttributes } from "../dom.js";
import { ago, fill, gettext } from "../words.js";

const kindOf = (row) => (row.parentId ? gettext("child") : row.headless ? gettext("headless") : row.agent);

/** Its link and its button outlast every change, so that they keep the focus. */
export class Row {
  #link;
  #call = tool("phone", "");
  #drawnFrom;

  constructor(row) {
    this.#link = withAttributes(element("a"), { href: pageOf(row) });
    this.#call.onclick = () => callWith(row.id);
    this.element = element("li.agent", this.#link, this.#call);
  }

  show(row) {
    const [state, since] = [standing(row), ago(row.lastActivityAt)];
    const drawnFrom = JSON.stringify([row, since]);
    if (drawnFrom === this.#drawnFrom) return this.element;
    this.#drawnFrom = drawnFrom;
    this.element.dataset.state = state;
    this.element.classList.toggle("aside", !isMain(row));
    this.element.classList.toggle("child", Boolean(row.parentId));
    this.#call.hidden = !isMain(row) || !row.online;
    this.#call.title = this.#call.ariaLabel = fill(gettext("Call %(name)s"), { name: row.name });
    this.#link.replaceChildren(
      lamp(state),
      element("span.title", element("b", row.name), element("span.pill", kindOf(row))),
      element("small", element("span.state", stateWords(row)), latest(row) && ` · ${latest(row)}`),
      element("time", since),
    );
    return this.element;
  }
}
