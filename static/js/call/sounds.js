// When the short sounds play.

import { playCue } from "../audio/cues.js";
import { preferences } from "./preferences.js";
import { line } from "./session.js";
import { on, state, watch } from "./state.js";
import { status } from "./status.js";

const WORKING_EVERY_MS = 5000;
let working;

function cue(name) {
  const isWanted = preferences.cues && !state.soundOff && !state.away;
  if (isWanted && line.context?.state === "running") playCue(line.context, name);
}

on("room.hearing", ({ state: heard }) => heard === "words" && cue("heard"));
on("operator.notice", () => cue("error"));
on("arrived", () => cue("arrived"));
on("asked", () => cue("decision"));
watch(
  ({ phase, problem, heardNothing }) => phase === "reconnecting" || Boolean(problem) || heardNothing,
  (isWrong) => isWrong && cue("error"),
);
watch(
  () => status()[0] === "thinking",
  (isThinking) => {
    clearInterval(working);
    if (isThinking) working = setInterval(cue, WORKING_EVERY_MS, "working");
  },
);
