// The audio graph between the devices and the socket, and a watch on whether it still runs.

const SAMPLES_A_MS = 24;
const CHECK_EVERY_MS = 500;
const STALLED_AFTER_CHECKS = 3;
const MONO = { channelCount: 1, channelCountMode: "explicit", outputChannelCount: [1] };

class Meter {
  #samples = new Float32Array(512);

  constructor(context) {
    this.node = new AnalyserNode(context, { fftSize: this.#samples.length });
  }

  /** From 0 at -55 dB to 1 at -15 dB. */
  get level() {
    this.node.getFloatTimeDomainData(this.#samples);
    const power = this.#samples.reduce((sum, sample) => sum + sample * sample, 0) / this.#samples.length;
    return Math.max(0, Math.min(1, (10 * Math.log10(power) + 55) / 40));
  }
}

export class Line {
  context;
  input;
  output;
  #handlers;
  #worklet;
  #volume;
  #stream;
  #source;
  #watch;
  #silenced = false;
  #missedChecks = 0;
  // In samples since the page was loaded, so that a report which crosses a flush or a new socket does no harm.
  #received = 0;
  #played = 0;
  #countedFrom = 0;

  constructor(handlers) {
    this.#handlers = handlers;
  }

  /** Builds a new graph in place of any earlier one. Browsers let it run only after a tap. */
  async open() {
    this.close();
    const context = (this.context = new AudioContext({ latencyHint: "interactive" }));
    await context.audioWorklet.addModule(new URL("worklet.js", import.meta.url));
    if (context !== this.context) return;
    [this.input, this.output] = [new Meter(context), new Meter(context)];
    this.#worklet = new AudioWorkletNode(context, "phone-line", MONO);
    this.#worklet.port.onmessage = ({ data }) =>
      typeof data === "number" ? this.#advance(data) : this.#handlers.onFrame(data);
    this.#volume = new GainNode(context);
    this.#worklet.connect(this.output.node).connect(this.#volume).connect(context.destination);
    this.silenced = this.#silenced;
    this.microphone = this.#stream;
    this.#watchClock(context);
    this.flush();
  }

  close() {
    clearInterval(this.#watch);
    this.#worklet?.port.close();
    if (this.context?.state !== "closed") this.context?.close();
    this.context = this.#worklet = this.#volume = this.#source = this.input = this.output = undefined;
  }

  set microphone(stream) {
    this.#stream = stream;
    this.#source?.disconnect();
    this.#source = stream && this.#worklet && this.context.createMediaStreamSource(stream);
    this.#source?.connect(this.#worklet);
    this.#source?.connect(this.input.node);
  }

  set silenced(silenced) {
    this.#silenced = silenced;
    if (this.#volume) this.#volume.gain.value = silenced ? 0 : 1;
  }

  get playedMs() {
    return Math.ceil((this.#played - this.#countedFrom) / SAMPLES_A_MS);
  }

  play(pcm) {
    const piece = { samples: new Int16Array(pcm), start: this.#received };
    this.#received += piece.samples.length;
    if (this.#missedChecks < STALLED_AFTER_CHECKS) this.#worklet?.port.postMessage(piece, [pcm]);
  }

  flush() {
    this.#worklet?.port.postMessage("flush");
    this.#advance(this.#received);
  }

  /** Each socket counts what was played from zero. */
  countAfresh() {
    this.flush();
    this.#countedFrom = this.#received;
  }

  #advance(position) {
    if (position <= this.#played) return;
    this.#played = position;
    this.#handlers.onPlayed();
  }

  /** After a phone call or a locked screen, iOS may leave a context suspended, or "running" with a frozen clock. */
  #watchClock(context) {
    let before = context.currentTime;
    this.#missedChecks = 0;
    this.#watch = setInterval(() => {
      const isRunning = context.state === "running" && context.currentTime > before;
      before = context.currentTime;
      if (!isRunning) context.resume().catch(() => {}); // if it fails, the tap builds a new context
      if (isRunning && this.#missedChecks >= STALLED_AFTER_CHECKS) this.flush();
      this.#missedChecks = isRunning ? 0 : this.#missedChecks + 1;
      if (isRunning || this.#missedChecks >= STALLED_AFTER_CHECKS) this.#handlers.onHealth(isRunning);
    }, CHECK_EVERY_MS);
  }
}
