// The signs that an agent draws inside the ring, in a square from 0 to 1.

import { on } from "../call/state.js";
import { $, announce, drawing } from "../dom.js";

const PRESETS = {
  arrow_up: "M.5 .85V.15M.22 .43.5 .15.78 .43",
  arrow_right: "M.15 .5H.85M.57 .22.85 .5.57 .78",
  check: "M.15 .53.39 .77.85 .26",
  cross: "M.22 .22.78 .78M.78 .22.22 .78",
  question: "M.3 .33C.3 .07.7 .07.7 .33.7 .5.5 .48.5 .66M.5 .85V.86",
  loop: "M.82 .5A.32 .32 0 1 1 .73 .27L.82 .36M.82 .16V.36H.62",
  split3: "M.5 .88V.14M.5 .62Q.5 .45.17 .28M.5 .62Q.5 .45.83 .28",
  scale: "M.5 .15V.85M.33 .85H.67M.2 .27H.8M.2 .27.07 .58Q.2 .7.33 .58ZM.8 .27.67 .58Q.8 .7.93 .58Z",
  heart: "M.5 .84C-.12 .44.26 0 .5 .32.74 0 1.12 .44.5 .84Z",
  bolt: "M.56 .1.2 .56H.48L.44 .9.8 .44H.52Z",
  one: "M.36 .3.54 .15V.85",
  two: "M.29 .33C.29 .08.71 .08.71 .35.71 .52.45 .62.29 .85H.73",
  three: "M.3 .24C.5 .02.92 .34.47 .48.98 .58.55 1.02.28 .75",
};
let fading;

function outlines(shape) {
  if (shape.type === "multi") return shape.items.flatMap(outlines);
  if (shape.type === "polygon") return [`M${shape.points.join(" ")}${shape.closed ? "Z" : ""}`];
  return [shape.type === "preset" ? PRESETS[shape.name] : shape.d];
}

function show(shape) {
  $("shape").replaceChildren(...(shape ? outlines(shape) : []).map((d) => drawing("path", { d, pathLength: 1 })));
  $("shape").dataset.type = shape?.type ?? "";
  $("shape-label").textContent = shape?.label ?? "";
  $("stage").classList.toggle("drawing", Boolean(shape));
}

on("vh.visual", ({ shape }) => {
  if (!shape) return;
  show(shape);
  if (shape.label) announce(shape.label);
  clearTimeout(fading);
  fading = setTimeout(show, shape.hold_ms, null);
});
