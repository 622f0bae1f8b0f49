// The one thing that is going on, in a word for the ring and a sentence for the person.

import { fill, formats, gettext, ngettext } from "../words.js";
import { state } from "./state.js";

const speaking = (name) => fill(gettext("%(name)s is speaking"), { name });
const thinking = (names) =>
  fill(ngettext("%(names)s is thinking…", "%(names)s are thinking…", names.length), {
    names: formats.list.format(names),
  });

/** `[mode, icon, sentence]` */
export function status() {
  const { phase, microphone, talker, speaker, awaited } = state;
  if (phase === "idle")
    return ["idle", "audio-lines", state.ended ? gettext("Call ended") : gettext("Talk to your agents")];
  if (phase === "connecting") return ["waiting", "ellipsis", gettext("Connecting…")];
  if (phase === "reconnecting" && state.restarting)
    return ["waiting", "ellipsis", gettext("The server is restarting. Your call will go on.")];
  if (phase === "reconnecting") return ["waiting", "wifi-off", gettext("Reconnecting…")];
  if (phase === "leaving") return ["waiting", "ellipsis", gettext("Hanging up…")];
  if (state.doubted) return ["waiting", "wifi-off", gettext("The connection is not answering…")];
  if (state.stalled) return ["off", "pause", gettext("The browser has paused the sound")];
  if (state.away) return ["off", "moon", gettext("You are away")];
  if (talker) return ["hearing", "mic", talker === state.name ? gettext("Hearing you") : speaking(talker)];
  if (speaker) return ["speaking", "audio-lines", speaking(speaker.name)];
  if (state.heardNothing) return ["off", "mic-off", gettext("Nothing was heard")];
  if (awaited.length) return ["thinking", "ellipsis", thinking(awaited)];
  if (microphone === "asking") return ["waiting", "mic", gettext("Waiting for the microphone…")];
  if (microphone === "failed") return ["off", "mic-off", gettext("No microphone: type below")];
  if (state.muted && !state.held) return ["off", "mic-off", gettext("Muted")];
  return ["listening", "mic", gettext("Listening")];
}
