// A conversation's page, beside the call that it can start.

import "../conversations/questions.js";
import "../conversations/reminders.js";
import "./draft.js";
import "./heading.js";
import "./journal.js";
import "./reply.js";
