// What became of a person's words. Only one of these says that they arrived.

import { gettext } from "../words.js";

const BY_REASON = {
  delivered: { symbol: "check-check", words: gettext("Delivered") },
  awaiting_reply_window: { symbol: "clock", words: gettext("Queued. The agent does not have it yet.") },
  held_far_side: { symbol: "clock", words: gettext("Held on its machine. The agent does not have it yet.") },
  duplicate_risk: {
    symbol: "circle-help",
    words: gettext("May have arrived, so it is not sent again."),
    isAmiss: true,
  },
  session_ended: { symbol: "circle-alert", words: gettext("Not delivered: the agent had ended."), isAmiss: true },
  question_unanswerable: {
    symbol: "circle-alert",
    words: gettext("Not delivered: the question was no longer waiting."),
    isAmiss: true,
  },
};
const UNDER_WAY = { symbol: "ellipsis", words: gettext("On its way…") };

export const UNSENT = { symbol: "phone-off", words: gettext("Not sent: the call ended first."), isAmiss: true };

export const fateOf = ({ state, reason }) => (state === "pending" ? UNDER_WAY : BY_REASON[reason]);
export const isFinal = ({ state }) => state === "delivered" || state === "reported_failed";
