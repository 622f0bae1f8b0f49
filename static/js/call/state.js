// What the parts of the call page share: one state to watch, and events to hear.

export const BETWEEN_CALLS = {
  phase: "idle", // then connecting, live, reconnecting or leaving
  microphone: "asking", // then on or failed
  stalled: false, // the browser has stopped the sound
  doubted: false, // the server has stopped answering, but may not be gone
  restarting: false, // it has said that it is stopping, and that the call goes on
  muted: false,
  held: false, // push-to-talk
  soundOff: false,
  away: false,
  peers: [],
  talker: null, // the peer whose voice is being heard
  speaker: null, // the line that is being spoken
  awaited: [], // names of the agents that owe an answer
  heardNothing: false,
  decisions: 0,
  problem: "",
};

export const state = {
  ...BETWEEN_CALLS,
  ended: false,
  dictating: false,
  farewell: "", // why a call ended, when nothing went wrong
  needs: 0, // what waits for the person, in any call or conversation
  unseen: false, // an agent stopped while the page was hidden
  callId: document.body.dataset.openCall,
  name: document.body.dataset.name,
};

export const inCall = () => state.phase !== "idle" && state.phase !== "connecting";

const watchers = [];
const listeners = {};

export function update(change) {
  Object.assign(state, change);
  for (const watcher of watchers) watcher();
}

/** Calls `react` now, and again whenever what `select` returns has changed. */
export function watch(select, react) {
  let before;
  const watcher = () => {
    const selected = select(state);
    const now = JSON.stringify([selected]);
    if (now === before) return;
    before = now;
    react(selected);
  };
  watchers.push(watcher);
  watcher();
}

/**
 * An event is a topic of the room, or one of the page's own:
 *   began     another call than before is about to be shown
 *   joined    a socket is ready, and the room is about to replay its boards, cards and decisions
 *   dropped   that socket is gone
 *   admitted  the call's links
 *   record    what was said before this socket joined
 *   arranged  the windows have moved
 *   asked     a new decision waits
 *   arrived   a new agent or guest is here
 */
export function on(event, listener) {
  (listeners[event] ??= []).push(listener);
}

export function emit(event, payload) {
  for (const listener of listeners[event] ?? []) listener(payload);
}
