// A window with one section for each sender. Sections of other projects than the one in focus fold away.

import { on } from "../call/state.js";
import { coloured } from "../colours.js";
import { element } from "../dom.js";
import { layout } from "./desk.js";

const projects = new Map(); // by the agent's name

export const isInFocus = (agent, project = projects.get(agent)) =>
  layout.project === "all" || layout.project.toLowerCase() === project?.toLowerCase();

export class Sections {
  #container;
  #sections = new Map();
  #foldedFor = "all";

  constructor(container) {
    this.#container = container;
    on("joined", () => [...this.#sections.keys()].forEach((key) => this.remove(key)));
    on("arranged", () => this.#foldedFor !== layout.project && this.#fold());
  }

  put(key, { speaker, project, sub }, note, ...content) {
    if (project && !sub) projects.set(speaker, project);
    const details = this.#sections.get(key)?.details ?? this.#add(speaker, project);
    this.#sections.set(key, { details, speaker, project });
    const labels = [
      element("b.speaker", speaker),
      sub && element("span.sub", sub),
      project && element("span.pill", project),
    ];
    details.firstChild.replaceChildren(...labels.filter(Boolean), element("time", note));
    details.lastChild.replaceChildren(...content.filter(Boolean));
  }

  remove(key) {
    this.#sections.get(key)?.details.remove();
    this.#sections.delete(key);
  }

  #add(speaker, project) {
    const details = coloured(element("details", element("summary"), element("div")), speaker);
    details.open = isInFocus(speaker, project);
    return this.#container.appendChild(details);
  }

  #fold() {
    this.#foldedFor = layout.project;
    for (const { details, speaker, project } of this.#sections.values()) details.open = isInFocus(speaker, project);
  }
}
