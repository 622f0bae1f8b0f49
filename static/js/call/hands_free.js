// For a phone in a pocket: the buttons of a headset or a lock screen, and a screen that stays on.

import { gettext } from "../words.js";
import { hangUp } from "./session.js";
import { inCall, state, update, watch } from "./state.js";

const ACTIONS = {
  play: () => update({ muted: false }),
  pause: () => update({ muted: true }),
  togglemicrophone: () => update({ muted: !state.muted }),
  hangup: hangUp,
};

// Browsers give media buttons only to a page that plays a media element.
const silence = Object.assign(new Audio(), {
  preload: "none",
  loop: true,
  src: new URL("../../app/silence.flac", import.meta.url),
});
const session = navigator.mediaSession;
let wakeLock;

function offerButtons(isIn) {
  session.metadata = isIn ? new MediaMetadata({ title: gettext("In a call"), artist: "Voicehook" }) : null;
  for (const [action, handler] of Object.entries(ACTIONS)) {
    try {
      session.setActionHandler(action, isIn ? handler : null);
    } catch {
      // Each browser knows only some of the actions.
    }
  }
}

async function showMuted({ isIn, muted }) {
  session.playbackState = !isIn ? "none" : muted ? "paused" : "playing";
  if (isIn && !muted) await silence.play();
  else silence.pause();
}

/** A browser takes the lock away whenever the page is hidden, and refuses it to save a low battery. */
async function keepAwake() {
  const earlier = wakeLock;
  wakeLock = inCall() && !document.hidden ? navigator.wakeLock?.request("screen").catch(() => null) : null;
  (await earlier)?.release();
}

if (session) {
  watch(inCall, offerButtons);
  watch(
    ({ muted }) => ({ isIn: inCall(), muted }),
    (shown) => showMuted(shown).catch(() => {}), // refused without a tap, which only costs the buttons
  );
}
watch(inCall, keepAwake);
document.addEventListener("visibilitychange", keepAwake);
