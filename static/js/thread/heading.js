// Who the conversation is with and what it is doing; calling, renaming and deleting it.

import { ask } from "../api.js";
import { callWith } from "../call/session.js";
import { watch } from "../call/state.js";
import { entitle } from "../call/title.js";
import { isMain, lamp, standing, stateWords } from "../conversations/standing.js";
import { conversations, here, keep, onChange } from "../conversations/store.js";
import { showProblem } from "../conversations/toast.js";
import { $, element } from "../dom.js";

const path = `/conversations/${here}`;

/** The dialog closes by itself. Its other buttons do nothing more. */
function onConfirm(dialog, act) {
  dialog.onsubmit = ({ submitter }) =>
    submitter.value === "confirm" && act().catch((refusal) => showProblem(refusal.message));
}

onChange(() => {
  const row = conversations.get(here);
  const state = standing(row);
  entitle(`${row.name} · Voicehook`);
  $("name").textContent = row.name;
  $("standing").dataset.state = state;
  $("standing").replaceChildren(lamp(state), element("span.state", stateWords(row)));
  $("call").hidden = !isMain(row) || !row.online;
  $("doing").hidden = state !== "running";
  $("doing").lastElementChild.textContent = row.activity || stateWords(row);
  $("whereabouts").textContent = [row.agent, row.machineName, row.workspace].filter(Boolean).join(" · ");
});
watch(
  ({ phase, callId }) => [phase, callId],
  ([phase, callId]) => {
    $("call").disabled = phase !== "idle" || !isSecureContext;
    $("open-call").hidden = phase !== "idle" || !callId;
  },
);

$("call").onclick = () => callWith(here);
$("rename").onclick = () => ($("new-name").value = $("name").textContent);
$("new-name").onfocus = ({ target }) => target.select();
onConfirm($("renaming"), async () =>
  keep("conversation", await ask("PATCH", path, { body: { name: $("new-name").value } })),
);
onConfirm($("deleting"), async () => {
  await ask("DELETE", path);
  location.replace("/c/");
});
