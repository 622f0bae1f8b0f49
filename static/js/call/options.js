// The options dialog: devices and switches.

import { $ } from "../dom.js";
import { arrange, layout } from "../windows/desk.js";
import { gettext } from "../words.js";
import { prefer, preferences } from "./preferences.js";
import { line, microphone } from "./session.js";
import { state, update, watch } from "./state.js";

const canChooseSpeaker = "setSinkId" in AudioContext.prototype;

async function listDevices() {
  const devices = await navigator.mediaDevices.enumerateDevices();
  const offer = (select, kind, chosen) => {
    const named = devices.filter((device) => device.kind === kind && device.label && device.deviceId !== "default");
    const options = named.map(({ label, deviceId }) => new Option(label, deviceId, false, deviceId === chosen));
    select.replaceChildren(new Option(gettext("System default"), ""), ...options);
  };
  offer($("microphones"), "audioinput", preferences.microphone);
  offer($("speakers"), "audiooutput", preferences.speaker);
  // A speaker that has been unplugged is not on the list, so the default takes over until it is back.
  if (canChooseSpeaker && line.context?.sinkId !== $("speakers").value)
    line.context?.setSinkId($("speakers").value).catch(console.warn);
}

$("speakers").parentElement.hidden = !canChooseSpeaker;
$("speakers").onchange = ({ target }) => {
  prefer({ speaker: target.value });
  listDevices();
};
$("microphones").onchange = ({ target }) => {
  prefer({ microphone: target.value });
  microphone.open(target.value);
};
for (const name of ["cues", "shortcuts"]) {
  $(name).checked = preferences[name];
  $(name).onchange = ({ target }) => prefer({ [name]: target.checked });
}
$("away").onchange = ({ target }) => update({ away: target.checked });
$("show-ring").onchange = ({ target }) =>
  arrange({ cmd: "window", win: "ring", state: target.checked ? "open" : "close" });
$("open-options").onclick = () => {
  $("away").checked = state.away;
  $("show-ring").checked = layout.showsRing;
};

navigator.mediaDevices?.addEventListener("devicechange", listDevices);
watch(
  ({ phase, microphone, stalled }) => [phase, microphone, stalled],
  ([phase]) => (phase === "idle" ? $("options").close() : listDevices()),
);
