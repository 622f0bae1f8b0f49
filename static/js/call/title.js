// The tab's title and the app's badge count what waits for the person. A dot says that an agent has stopped unseen.

import { inCall, watch } from "./state.js";

let name = document.title;
let mark = "";

export function entitle(newName = name) {
  name = newName;
  document.title = mark + name;
}

watch(
  ({ decisions, needs, unseen }) => [inCall() ? decisions : needs, unseen],
  ([count, unseen]) => {
    mark = count ? `(${count}) ` : unseen ? "● " : "";
    entitle();
    navigator.setAppBadge?.(count).catch(() => {}); // allowed only to an installed app
  },
);
