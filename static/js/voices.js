// The voice settings: shows the chosen language's voices, and plays a sample of each.

import { Refusal } from "./api.js";
import { $, all, icon } from "./dom.js";

const fields = $("voice-settings").elements;
const { language } = fields;
const problem = $("preview-problem");
let speaker, current;

function showVoices() {
  stop();
  for (const group of all(".voices")) group.hidden = group.dataset.language !== language.value;
  for (const choice of all("[data-job]")) {
    const chosen = fields[`${choice.dataset.job}_provider`].value;
    choice.hidden = !chosen || chosen !== (choice.dataset.provider ?? chosen);
  }
}

function show(button, state) {
  button.ariaPressed = state !== "silent";
  button.ariaBusy = state === "loading";
  button.replaceChildren(state === "playing" ? icon("square") : icon("play"));
}

function stop() {
  if (!current) return;
  show(current.button, "silent");
  current.source?.stop();
  current = null;
}

async function sample(address) {
  const reply = await fetch(address).catch(() => Promise.reject(new Refusal(0, { reason: "unreachable" })));
  if (!reply.ok) throw new Refusal(reply.status, await reply.json().catch(() => ({})));
  return speaker.decodeAudioData(await reply.arrayBuffer());
}

async function toggle(button) {
  const wasOn = current?.button === button;
  stop();
  if (wasOn) return;
  // Made during the tap, or a phone would keep it silent after the wait for the sample.
  (speaker ??= new AudioContext()).resume();
  const preview = (current = { button });
  const end = () => current === preview && stop();
  problem.hidden = true;
  show(button, "loading");
  try {
    const buffer = await sample(button.dataset.preview);
    if (current !== preview) return;
    preview.source = Object.assign(new AudioBufferSourceNode(speaker, { buffer }), { onended: end });
    preview.source.connect(speaker.destination);
    preview.source.start();
    show(button, "playing");
  } catch (error) {
    problem.querySelector("span").textContent = error.message;
    problem.hidden = false;
    end();
  }
}

for (const button of all("[data-preview]")) button.onclick = () => toggle(button);
language.onchange = showVoices;
for (const provider of all("select[name$=_provider]")) provider.onchange = showVoices;
addEventListener("pageshow", showVoices); // the browser may have put back an earlier choice
