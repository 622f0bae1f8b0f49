// The lines of a call, each updated in place. All of it is set as text, never as markup.

const NEAR_BOTTOM_PX = 80;

export function element(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

export class Transcript {
  #items = new Map();

  constructor(list) {
    this.list = list;
  }

  clear() {
    this.#items.clear();
    this.list.replaceChildren();
  }

  show({ id, role, speaker, text, unspoken, final = true }) {
    const { list } = this;
    const following = list.scrollHeight - list.scrollTop - list.clientHeight < NEAR_BOTTOM_PX;
    if (!this.#items.has(id)) this.#items.set(id, list.appendChild(document.createElement("li")));
    const item = this.#items.get(id);
    item.className = final ? role : `${role} interim`;
    item.replaceChildren(element("b", "", speaker), text);
    if (unspoken) item.append(text && " ", element("span", "unspoken", unspoken));
    if (following) list.scrollTop = list.scrollHeight;
  }

  dropInterim() {
    this.list.querySelectorAll(".interim").forEach((item) => item.remove());
  }
}
