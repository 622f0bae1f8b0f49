// The home page, beside the call that it can start.

import "../conversations/questions.js";
import "../conversations/reminders.js";
import "./assistant.js";
import "./mode.js";
import "./roster.js";
import "./switches.js";
