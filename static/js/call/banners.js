// What is wrong with this page's call, and what the room has to tell everyone.

import { explain } from "../api.js";
import { $ } from "../dom.js";
import { gettext } from "../words.js";
import { microphone } from "./session.js";
import { on, update, watch } from "./state.js";

const [, noticeText, topUp, dismiss] = $("notice").children;

watch(
  ({ problem, microphone }) => [problem, microphone],
  ([problem, microphone]) => {
    $("problem").querySelector("span").textContent = problem;
    $("problem").hidden = !problem;
    if (problem) $("problem").scrollIntoView({ block: "nearest" }); // the call may have been started far down the page
    $("retry-microphone").hidden = microphone !== "failed";
  },
);
watch(
  ({ farewell }) => farewell,
  (farewell) => {
    $("farewell").lastElementChild.textContent = farewell;
    $("farewell").hidden = !farewell;
  },
);
$("retry-microphone").onclick = () => microphone.open();

on("operator.notice", ({ kind, text, topup_url: url = "" }) => {
  noticeText.textContent = explain(kind, text);
  topUp.hidden = !/^(https?:\/)?\//.test(url);
  topUp.href = topUp.hidden ? "" : url;
  $("notice").hidden = false;
});
dismiss.onclick = () => ($("notice").hidden = true);
on("began", dismiss.onclick);

if (!isSecureContext) {
  update({
    problem: gettext(
      "Browsers allow the microphone only over HTTPS or on localhost. Open Voicehook at such an address.",
    ),
  });
}
