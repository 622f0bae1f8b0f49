// Dictation into a text field. Other sites import this module, so it needs nothing of our pages.

import { Line } from "../audio/line.js";
import { Draft } from "./draft.js";

const SOCKETS = new URL("/ws/voice/", import.meta.url).href.replace("http", "ws");
const FRAME_S = 0.02;
const VOICE_LEVEL = 0.3;
const LAST_WORDS_WITHIN_MS = 15_000;
const MOST_UNSENT_BYTES = 1_440_000; // 30 s of sound

const failure = (reason, message) => Object.assign(new Error(message), { reason });

/**
 * Call it from a tap. `admit` gives the answer of `POST /voice/dictations`.
 * `done` settles once the last words are in the field, and fails with the browser's error or one that has a `reason`.
 */
export function dictate(field, admit, { deviceId, onLevel, onNotice, onStopping } = {}) {
  const { promise: done, resolve, reject } = Promise.withResolvers();
  const over = new AbortController();
  const draft = new Draft(field);
  const line = new Line({ onFrame: hear, onPlayed() {}, onHealth() {} });
  const early = []; // what is said before the socket is ready
  let microphone, socket, isReady, isStopping, pauseS, watchdog;
  let quietS = 0;

  function send(frame) {
    if (!isReady) early.push(frame);
    else if (socket.bufferedAmount < MOST_UNSENT_BYTES) socket.send(frame);
    else end(failure("dropped", "The network is too slow."));
  }

  function hear(frame) {
    if (!microphone || !line.input) return;
    const { level } = line.input;
    send(frame);
    onLevel?.(level);
    quietS = level > VOICE_LEVEL ? 0 : quietS + FRAME_S;
    if (pauseS && quietS >= pauseS) stop();
  }

  function closeMicrophone() {
    line.close();
    for (const track of microphone?.getTracks() ?? []) track.stop();
  }

  function stop() {
    if (isStopping || over.signal.aborted) return;
    if (!microphone) return end();
    isStopping = true;
    closeMicrophone();
    onStopping?.();
    watchdog = setTimeout(() => end(failure("dropped", "The last words did not arrive.")), LAST_WORDS_WITHIN_MS);
    send(JSON.stringify({ type: "stop" }));
  }

  function cancel() {
    if (!over.signal.aborted) draft.write("");
    end();
  }

  function end(error) {
    over.abort();
    clearTimeout(watchdog);
    closeMicrophone();
    if (isReady) socket.close();
    if (error) reject(error);
    else resolve();
  }

  const handlers = {
    ready() {
      isReady = true;
      early.splice(0).forEach(send);
    },
    delta({ text, whole }) {
      if (text) quietS = 0; // a soft voice is a voice too
      draft.write(whole);
    },
    final({ text }) {
      draft.write(text);
      draft.settle();
    },
    notice: ({ message }) => onNotice?.(message),
    ended: ({ reason, message }) => end(reason === "hangup" ? null : failure(reason, message)),
  };

  async function start() {
    if (!navigator.mediaDevices) throw failure("insecure", "The microphone needs HTTPS.");
    const audio = { channelCount: 1, deviceId: deviceId || undefined };
    [microphone] = await Promise.all([navigator.mediaDevices.getUserMedia({ audio }), line.open()]);
    if (over.signal.aborted) return closeMicrophone();
    line.microphone = microphone;
    microphone.getTracks()[0].onended = stop;
    const { dictationId, ticket, pauseSeconds, reason, detail } = await admit();
    if (!ticket) throw failure(reason, detail);
    pauseS = pauseSeconds;
    socket = new WebSocket(`${SOCKETS}${dictationId}?ticket=${ticket}`); // even if it is over, to free the slot
    socket.onclose = () => end(failure("dropped", "The connection was lost."));
    socket.onmessage = ({ data }) => {
      const frame = JSON.parse(data);
      if (over.signal.aborted) socket.close();
      else handlers[frame.type]?.(frame);
    };
  }

  draft.watch(over.signal);
  start().catch(end);
  return { done, stop, cancel };
}
