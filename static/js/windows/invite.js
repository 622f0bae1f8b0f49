// How to bring others in. It is open until the first agent arrives.

import { isGuest } from "../call/admission.js";
import { on, watch } from "../call/state.js";
import { $, all } from "../dom.js";
import { fill, gettext } from "../words.js";
import { arrange } from "./desk.js";

on("admitted", ({ inviteUrl = "", guestUrl = "", mode }) => {
  $("invite").value = inviteUrl;
  $("guest-link").textContent = guestUrl;
  for (const part of all(".for-guests")) part.hidden = mode === "live";
  $("copy-invite").dataset.copy = fill(
    gettext("Join my voice call. Fetch this link with curl to learn how: %(link)s"),
    { link: inviteUrl },
  );
});
$("invite").onfocus = ({ target }) => target.select();

watch(
  ({ peers }) => peers.length > 0 && !isGuest && !peers.some((peer) => peer.operator),
  (isAlone) => {
    $("awaiting").hidden = !isAlone;
    arrange({ cmd: "window", win: "invite", state: isAlone ? "open" : "close" });
  },
);
