// One audio socket. A network that changes leaves a socket open but dead, so it looks for signs of life.

const CHECK_EVERY_MS = 2000;
// In checks, not in seconds, because a hidden tab's timers run late. Each check sends a ping.
const DOUBTED_AFTER = 3;
const DEAD_AFTER = 7;
const MOST_UNSENT_BYTES = 240_000; // 5 s of sound

export class Socket {
  #socket;
  #check;
  #quietChecks = 0;

  /** `handlers` has one function for each type of frame, and `audio`, `tick`, `doubted` and `dropped`. */
  constructor({ callId, ticket }, handlers) {
    this.#socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/voice/${callId}?ticket=${ticket}`);
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onclose = handlers.dropped;
    this.#socket.onmessage = ({ data }) => {
      if (this.#quietChecks >= DOUBTED_AFTER) handlers.doubted(false);
      this.#quietChecks = 0;
      if (data instanceof ArrayBuffer) return handlers.audio(data);
      const frame = JSON.parse(data);
      handlers[frame.type]?.(frame);
    };
    this.#check = setInterval(() => this.#look(handlers), CHECK_EVERY_MS);
  }

  send(frame) {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(frame);
  }

  /** No handler is called after this. */
  close() {
    clearInterval(this.#check);
    this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket.close();
  }

  #look({ dropped, doubted, tick }) {
    if (++this.#quietChecks >= DEAD_AFTER || this.#socket.bufferedAmount > MOST_UNSENT_BYTES) return dropped();
    if (this.#quietChecks === DOUBTED_AFTER) doubted(true);
    this.send(JSON.stringify({ type: "ping" }));
    tick();
  }
}
