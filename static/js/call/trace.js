// Sharing with the agents what the microphone heard.

import { $ } from "../dom.js";
import { send } from "./session.js";
import { on } from "./state.js";

const share = (shared) => send({ type: "trace", shared });

// The room remembers it through a reload, so only the room's word shows or hides it.
function showSharing(shared) {
  $("trace-shared").hidden = !shared;
  $("share-trace").checked = shared;
}

$("share-trace").onclick = (click) => {
  click.preventDefault();
  share(click.target.checked);
};
$("stop-trace").onclick = () => share(false);
on("voice.trace", ({ shared }) => showSharing(shared));
on("dropped", () => showSharing(false));
