// Opens a new conversation with the account's language model.

import { ask } from "../api.js";
import { pageOf } from "../conversations/standing.js";
import { showProblem } from "../conversations/toast.js";
import { $ } from "../dom.js";

$("assistant").onclick = () =>
  ask("POST", "/conversations").then(
    (row) => location.assign(pageOf(row)),
    (refusal) => showProblem(refusal.message),
  );
