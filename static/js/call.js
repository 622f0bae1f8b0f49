// One connection to a call: its ticket, its socket and its audio. It knows nothing of the page.

import { Audio } from "./audio.js";

const LARGEST_CONTROL_BYTES = 16384;
const KEEP_ALIVE_MS = 5000;
const LOST = { reason: "dropped", message: "The connection to the server was lost." };

export class Call {
  audio = new Audio();
  #socket;
  #playedMs = 0;

  constructor(csrfToken, handlers) {
    this.csrfToken = csrfToken;
    this.handlers = handlers;
  }

  /** Rejoins `callId` if that call is still open, or else starts a new one. A guest joins by their link. */
  async start(callId, guest) {
    try {
      await this.audio.open({
        onFrame: (pcm) => this.#transmit(pcm),
        onPlayed: (ms) => this.#reportPlayed(ms),
        onMicrophoneLost: this.handlers.onMicrophoneLost,
      });
      const rejoined = callId && (await this.#ask("POST", `/voice/calls/${callId}/tickets`).catch(() => null));
      const admission = rejoined || (await this.#ask("POST", guest ? "/voice/guests" : "/voice/calls", guest));
      const earlier = rejoined ? (await this.#ask("GET", `/voice/calls/${callId}`)).transcript : [];
      this.#connect(admission);
      return { ...admission, earlier };
    } catch (error) {
      this.audio.close();
      throw error;
    }
  }

  send(control) {
    const frame = JSON.stringify(control);
    if (new Blob([frame]).size > LARGEST_CONTROL_BYTES) throw new Error("That is too long. Send it in parts of 16 KB.");
    this.#transmit(frame);
  }

  hangUp() {
    this.audio.close();
    this.send({ type: "hangup" });
  }

  async #ask(method, path, body) {
    const headers = { "X-CSRFToken": this.csrfToken, "Content-Type": "application/json" };
    const reply = await fetch(path, { method, headers, body: body && JSON.stringify(body) }).catch(() => {
      throw new Error("The server cannot be reached.");
    });
    if (reply.ok) return reply.json();
    if (reply.status === 401) throw new Error("You are signed out. Reload the page to sign in.");
    throw new Error((await reply.json().catch(() => ({}))).detail ?? `The server answered ${reply.status}.`);
  }

  #connect({ callId, ticket }) {
    let ending = LOST;
    const keepAlive = setInterval(() => this.#reportPlayed(this.#playedMs), KEEP_ALIVE_MS);
    this.#socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/voice/${callId}?ticket=${ticket}`);
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onopen = () => this.#reportPlayed(0);
    this.#socket.onmessage = ({ data }) => {
      if (data instanceof ArrayBuffer) return this.audio.play(data);
      const frame = JSON.parse(data);
      if (frame.type === "flush") this.audio.flush();
      if (frame.type === "ready") this.handlers.onReady();
      if (frame.type === "data") this.handlers.topics[frame.topic]?.(frame.payload);
      if (frame.type === "ended") ending = frame;
    };
    this.#socket.onclose = () => {
      clearInterval(keepAlive);
      this.audio.close();
      this.handlers.onEnded(ending);
    };
  }

  #reportPlayed(ms) {
    this.#playedMs = ms;
    this.send({ type: "played", ms: Math.ceil(ms) });
  }

  #transmit(frame) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(frame);
  }
}
