// Puts the windows where the layout says: side by side at a desk, and in one sheet on a phone.

import { prefer, preferences } from "../call/preferences.js";
import { emit, inCall, on, watch } from "../call/state.js";
import { $, all, setChildren } from "../dom.js";
import { gettext } from "../words.js";
import { Layout } from "./layout.js";

const SLOT_NAMES = {
  l: gettext("Left"),
  m: gettext("Middle"),
  r: gettext("Right"),
  b: gettext("Bottom"),
  tl: gettext("Top left"),
  tr: gettext("Top right"),
  bl: gettext("Bottom left"),
  br: gettext("Bottom right"),
  main: gettext("Main area"),
  side: gettext("Sidebar"),
};
const WINDOW_OF_PANEL = { board: "board", log: "log", cards: "cards", decisions: "dec" };

const narrow = matchMedia("(max-width: 899px)");
const windows = Object.fromEntries(all("[data-window]").map((frame) => [frame.dataset.window, frame]));
const tabs = Object.fromEntries(all("[data-tab]").map((tab) => [tab.dataset.tab, tab]));
const holders = all("[data-slots]");

export let layout = new Layout(preferences.preset);

export function arrange(command) {
  layout.apply(command);
  if (layout.preset !== preferences.preset) prefer({ preset: layout.preset });
  render();
}

/** A window has something new to show. */
export function reveal(win) {
  const isFirst = !layout.sizes[win];
  layout.reveal(win);
  if (isFirst) render();
  tabs[win].classList.toggle("fresh", !isReadable(win));
}

export function isReadable(win) {
  if (narrow.matches) return layout.front === win;
  return layout.covering ? layout.covering === win : !["close", "min"].includes(layout.sizeOf(win));
}

const resize = (win, state) => arrange({ cmd: "window", win, state });

function render() {
  const focused = document.activeElement;
  const onDesk = inCall() && !narrow.matches;
  const isShown = (win) =>
    onDesk && !layout.covering ? layout.sizeOf(win) !== "close" : win !== "ring" && isReadable(win);

  for (const holder of holders) {
    const slot = layout.slots.find((name) => holder.dataset.slots.split(" ").includes(name));
    const wins = [...layout.slotOf.keys()].filter(
      (win) => layout.slotOf.get(win) === slot && (onDesk || win !== "ring"),
    );
    setChildren(
      holder,
      wins.map((win) => windows[win]),
    );
    holder.hidden = !wins.some(isShown);
    holder.dataset.slot = slot ?? "";
  }
  if (!onDesk) setChildren($("stage-home"), [windows.ring]);
  for (const shelf of all(".shelf")) shelf.hidden = [...shelf.children].every((holder) => holder.hidden);
  for (const win of Object.keys(windows)) renderWindow(win, isShown(win) || (win === "ring" && !onDesk));

  const isEnlarged = ["large", "max"].includes(layout.sizeOf(layout.front));
  Object.assign(document.body.dataset, {
    preset: layout.preset,
    ring: layout.showsRing,
    captions: !isReadable("wrap"),
    enlarged: isEnlarged,
  });
  $("enlarge").setAttribute("aria-pressed", isEnlarged);
  $("preset").value = layout.preset;
  $("focus").hidden = layout.project === "all";
  $("focus").firstChild.textContent = layout.project;
  if (focused !== document.activeElement) focused.focus();
  emit("arranged");
}

function renderWindow(win, isShown) {
  const frame = windows[win];
  frame.hidden = !isShown;
  frame.dataset.size = layout.sizeOf(win);
  tabs[win]?.setAttribute("aria-pressed", isReadable(win));
  if (isReadable(win)) tabs[win]?.classList.remove("fresh");
  for (const button of all("button[data-size]", frame))
    button.setAttribute("aria-pressed", button.dataset.size === layout.sizeOf(win));
  const here = layout.slotOf.get(win);
  frame
    .querySelector("[data-move]")
    ?.replaceChildren(...layout.slots.map((slot) => new Option(SLOT_NAMES[slot], slot, false, slot === here)));
}

for (const [win, frame] of Object.entries(windows)) {
  frame
    .querySelector("[data-move]")
    ?.addEventListener("change", ({ target }) => arrange({ cmd: "move", win, slot: target.value }));
  for (const button of all("button[data-size]", frame)) {
    button.onclick = () => resize(win, layout.sizeOf(win) === button.dataset.size ? "medium" : button.dataset.size);
  }
}
for (const [win, tab] of Object.entries(tabs))
  tab.onclick = () => resize(win, isReadable(win) && !narrow.matches ? "close" : "open");
$("enlarge").onclick = () => resize(layout.front, document.body.dataset.enlarged === "true" ? "medium" : "max");
$("preset").onchange = ({ target }) => arrange({ cmd: "layout", preset: target.value });
$("focus").onclick = () => arrange({ cmd: "focus", project: "all" });
addEventListener("keydown", ({ key }) => key === "Escape" && layout.covering && resize(layout.covering, "medium"));

on("delta.ui", (packet) => {
  if (packet.cmd) arrange(packet);
  else if (packet.panel in WINDOW_OF_PANEL)
    resize(WINDOW_OF_PANEL[packet.panel], packet.large ? "max" : packet.open ? "open" : "close");
});
on("began", () => (layout = new Layout(preferences.preset)));
narrow.onchange = render;
watch(inCall, render);
