// One audio socket. A network that changes leaves a socket open but dead, so it looks for signs of life.

const CHECK_EVERY_MS = 2000;
const SILENT_SERVER_MS = 35_000; // the room sends a heartbeat every 30 s
const MOST_UNSENT_BYTES = 240_000; // 5 s of sound

export class Socket {
  #socket;
  #check;
  #heardAt = performance.now();

  /** `handlers` has one function for each type of frame, and `audio`, `tick` and `dropped`. */
  constructor({ callId, ticket }, handlers) {
    this.#socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/voice/${callId}?ticket=${ticket}`);
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onclose = handlers.dropped;
    this.#socket.onmessage = ({ data }) => {
      this.#heardAt = performance.now();
      if (data instanceof ArrayBuffer) return handlers.audio(data);
      const frame = JSON.parse(data);
      handlers[frame.type]?.(frame);
    };
    this.#check = setInterval(() => (this.#seemsDead ? handlers.dropped() : handlers.tick()), CHECK_EVERY_MS);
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

  get #seemsDead() {
    return performance.now() - this.#heardAt > SILENT_SERVER_MS || this.#socket.bufferedAmount > MOST_UNSENT_BYTES;
  }
}
