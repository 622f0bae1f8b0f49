// Accepting a ring starts a call that opens with what it was for.

import { ask } from "../api.js";
import { $ } from "../dom.js";
import { join } from "./session.js";

const start = (ringId) => join(() => ask("POST", "/voice/calls", { body: { ringId } }));

if ($("incoming")) import("../incoming/main.js").then(({ answerWith }) => answerWith(start)); // a guest has none
