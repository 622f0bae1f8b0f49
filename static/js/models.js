// Says how far the download of the chosen language has come, or what is missing, before a call needs it.

import { ask } from "./api.js";
import { $, element, icon, setChildren, withAttributes } from "./dom.js";
import { fill, gettext } from "./words.js";

const FETCHING = {
  recognition: gettext("Getting the recogniser for your language"),
  synthesis: gettext("Getting the voice for your language"),
};
const MISSING = {
  recognition: gettext("The recogniser for your language could not be downloaded, so calls cannot start."),
  synthesis: gettext("The voice for your language could not be downloaded, so answers come as text."),
};
const NO_FALLBACK = gettext("The voice for your language could not be downloaded. If your provider fails, answers come as text.");
const POLL_MS = 1000;
const shown = new Map(); // by job and state, so that a banner keeps its focus and is read out only once
let timer;

function fetching({ job }) {
  const bar = withAttributes(element("progress"), { "aria-label": FETCHING[job] });
  const amount = withAttributes(element("small"), { "aria-hidden": true });
  return element("div.banner.fetching", icon("download"), element("span", FETCHING[job], bar, amount));
}

function failed({ job, detail, onlyFallback }) {
  const again = withAttributes(element("button", gettext("Try again")), { type: "button" });
  again.onclick = () => refresh("POST");
  const words = onlyFallback && job === "synthesis" ? NO_FALLBACK : MISSING[job];
  const why = element("details", element("summary", gettext("Details")), element("small", detail));
  return element("div.banner.warning", icon("circle-alert"), element("span", words, why), again);
}

function banner(model) {
  const key = `${model.job} ${model.state}`;
  if (!shown.has(key)) shown.set(key, { fetching, failed }[model.state](model));
  const bar = shown.get(key).querySelector("progress");
  if (bar) {
    const [done, total] = [model.doneBytes, model.totalBytes].map((bytes) => Math.round(bytes / 1e6));
    if (done < total) bar.value = done / total;
    else bar.removeAttribute("value");
    bar.nextSibling.textContent = done < total ? fill(gettext("%(done)s of %(total)s MB"), { done, total }) : "";
  }
  return shown.get(key);
}

async function refresh(method = "GET") {
  const models = await ask(method, "/voice/models").catch(() => null);
  if (models) setChildren($("models"), models.filter(({ state }) => state !== "ready").map(banner));
  clearTimeout(timer);
  if (!models || models.some(({ state }) => state === "fetching")) timer = setTimeout(refresh, POLL_MS * (models ? 1 : 10));
}

refresh();
