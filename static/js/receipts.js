// What became of a person's words to a conversation. Only one of these says that they arrived.

import { gettext } from "./words.js";

const amiss = (symbol, words) => ({ symbol, words, isAmiss: true });

/** By the receipt of a line in a call, and then those that only the journal knows. */
export const FATES = {
  queued: { symbol: "clock", words: gettext("Queued. The agent does not have it yet.") },
  pending: { symbol: "ellipsis", words: gettext("On its way…") },
  delivered: { symbol: "check-check", words: gettext("Delivered") },
  held: { symbol: "clock", words: gettext("Held on its machine. The agent does not have it yet.") },
  unknown: amiss("circle-help", gettext("May have arrived, so it is not sent again.")),
  failed: amiss("circle-alert", gettext("Not delivered")),
  ended: amiss("circle-alert", gettext("Not delivered: the agent had ended.")),
  late: amiss("circle-alert", gettext("Not delivered: the question was no longer waiting.")),
  unsent: amiss("phone-off", gettext("Not sent: the call ended first.")),
};
const BY_REASON = {
  awaiting_reply_window: FATES.queued,
  delivered: FATES.delivered,
  held_far_side: FATES.held,
  duplicate_risk: FATES.unknown,
  session_ended: FATES.ended,
  question_unanswerable: FATES.late,
};

export const fateOf = ({ state, reason }) => (state === "pending" ? FATES.pending : BY_REASON[reason]);
export const isFinal = ({ state }) => state === "delivered" || state === "reported_failed";
