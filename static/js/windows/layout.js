// Where each window is and how large. It takes the commands of `delta.ui`, whoever gives them, and touches no element.

const COLUMNS = { l: ["invite", "board", "log"], m: ["ring", "wrap"], r: ["dec", "cards"] };
const PRESETS = {
  bigmid: { ...COLUMNS, b: [] },
  thirds: COLUMNS,
  halves: { l: ["ring", "wrap"], r: ["dec", "invite", "board", "log", "cards"] },
  quarters: { tl: ["ring"], tr: ["dec", "invite", "cards"], bl: ["wrap"], br: ["board", "log"] },
  bar: { main: ["ring", "wrap"], side: ["dec", "invite", "board", "log", "cards"] },
};
const BIG = ["large", "max"];

export class Layout {
  sizes = { ring: "medium", wrap: "medium" }; // a window is closed until it has a size
  showsRing = true;
  front = "wrap"; // the one that a phone shows
  project = "all";

  constructor(preset) {
    this.#use(preset in PRESETS ? preset : "bigmid");
  }

  get slots() {
    return Object.keys(PRESETS[this.preset]);
  }

  /** The window that fills the desk, if one does. */
  get covering() {
    return Object.keys(this.sizes).find((win) => this.sizes[win] === "max");
  }

  sizeOf(win) {
    return this.sizes[win] ?? "close";
  }

  apply({ cmd, win, state, preset, slot, project }) {
    if (cmd === "window") this.#resize(win, state);
    if (cmd === "layout") this.#use(preset);
    if (cmd === "move") this.#move(win, slot, preset);
    if (cmd === "focus") this.project = project;
  }

  /** Opens a window for its first content, unless somebody has already chosen its size. */
  reveal(win) {
    this.sizes[win] ??= "medium";
  }

  #use(preset) {
    this.preset = preset;
    this.slotOf = new Map(Object.entries(PRESETS[preset]).flatMap(([slot, wins]) => wins.map((win) => [win, slot])));
  }

  #move(win, slot, wished) {
    const preset = [wished, this.preset, ...Object.keys(PRESETS)].find((name) => PRESETS[name]?.[slot]);
    if (preset !== this.preset) this.#use(preset);
    this.slotOf.set(win, slot);
    if (this.sizeOf(win) === "close") this.#resize(win, "open");
  }

  #resize(win, wished) {
    const isHiding = wished === "close" || wished === "min";
    if (win === "ring") this.showsRing = !isHiding;
    else if (isHiding) this.#hide(win, wished);
    else this.#show(win, wished);
  }

  #hide(win, wished) {
    this.sizes[win] = win === "wrap" ? "min" : wished;
    if (this.front === win) this.front = "wrap";
  }

  #show(win, wished) {
    // One large window at a time, and none that covers the one that was asked for.
    for (const [other, size] of Object.entries(this.sizes)) {
      if (other !== win && (size === "max" || (size === "large" && BIG.includes(wished)))) this.sizes[other] = "medium";
    }
    if (wished !== "open") this.sizes[win] = wished;
    else if (!BIG.includes(this.sizes[win])) this.sizes[win] = "medium";
    this.front = win;
  }
}
