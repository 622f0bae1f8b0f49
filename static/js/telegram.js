// Redraws the Telegram settings when the person presses Start, or when the bot's trouble begins or ends.

import { redrawOn } from "./redrawing.js";

redrawOn("/settings/telegram", ["telegram", "telegram_problem", "switches"]);
