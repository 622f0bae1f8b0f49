// Requests to the server's REST API.

import { fill, gettext } from "./words.js";

const EXPLANATIONS = {
  unreachable: gettext("The server cannot be reached."),
  unauthorized: gettext("You are signed out. Reload the page to sign in."),
  call_active: gettext("This account is already in a call. Hang up there, or reload this page to join it."),
  busy: gettext("The server is carrying all the calls it can. Try again in a minute."),
  not_granted: gettext("This account may not make calls. An admin can grant voice to it."),
  monthly_limit: gettext("This account has reached its monthly limit. An admin can raise it."),
  no_credit: gettext("This account has too little credit. An admin can top it up."),
  usage_unavailable: gettext("A charge could not be written. Paid calls wait until an admin has checked it."),
  unpriced_model: gettext("Your provider has no price yet. An admin can set one, or you can choose another in your settings."),
  no_human: gettext("The call has not started yet. Try again in a moment."),
  room_full: gettext("The call has as many guests as it can take."),
  already_decided: gettext("That has been decided already."),
  no_question: gettext("That is no longer waiting. It was taken back, or answered in its terminal."),
  question_unanswerable: gettext("Answer this in its terminal."),
  no_decision: gettext("The agent has taken that question back."),
  no_ring: gettext("That ring is over. What it was for waits on the home page."),
  hangup: gettext("The call is over."),
  max_duration: gettext("The call reached the longest length that this server allows."),
  live_lost: gettext("The connection to the live model was lost."),
  content_filter: gettext("The provider's content filter ended the live session."),
  no_guests: gettext("A live call takes no guests, because the model cannot tell voices apart."),
  ended_by_admin: gettext("An admin ended the call."),
  token_revoked: gettext("A token that the call was made or joined with has been revoked."),
  signed_out: gettext("The call ended because the account's browsers were signed out."),
  voice_off: gettext("An admin has turned calls off on this server."),
  replaced: gettext("The call went on in another window."),
  idle_no_human: gettext("The call ended because nobody was connected for several minutes."),
  server_restart: gettext("The server was stopped."),
  server_lost: gettext("The server that held the call stopped answering."),
  server_error: gettext("The server ran into an error. Its log says where."),
};

/** The server's own words are English, so they are only for reasons that this page does not know. */
export const explain = (reason, serversWords) => EXPLANATIONS[reason] ?? serversWords;

export class Refusal extends Error {
  constructor(status, { reason, detail }) {
    super(explain(reason, detail ?? fill(gettext("The server answered %(status)s."), { status })));
    this.reason = reason;
    this.mayPass = status === 0 || status >= 500;
    this.isGone = status === 404 || status === 410;
  }
}

export async function ask(method, path, { body, signal } = {}) {
  const headers = { "X-CSRFToken": document.body.dataset.csrf, "Content-Type": "application/json" };
  let reply;
  try {
    reply = await fetch(path, { method, headers, signal, body: body && JSON.stringify(body) });
    if (reply.ok) return reply.status === 204 ? null : await reply.json();
  } catch {
    throw new Refusal(0, { reason: "unreachable" });
  }
  throw new Refusal(reply.status, await reply.json().catch(() => ({})));
}
