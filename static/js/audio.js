// The microphone and the loudspeaker. The browser converts both to and from the line's rate.

const LINE_RATE_HZ = 24000;
const MICROPHONE_PROBLEMS = {
  NotAllowedError: "The microphone is blocked. Allow it in the site settings beside the address bar, then call again.",
  NotFoundError: "No microphone was found. Plug one in, then call again.",
  NotReadableError: "Another program is using the microphone. Close it, then call again.",
};

export class Audio {
  microphoneProblem = "";
  #context;
  #line;
  #track;

  /** Must be called from a tap. Without a microphone it still plays, and `microphoneProblem` says why. */
  async open({ onFrame, onPlayed, onMicrophoneLost }) {
    if (!isSecureContext) throw new Error("Browsers allow calls only over HTTPS or on localhost. Use such an address.");
    this.#context = new AudioContext({ sampleRate: LINE_RATE_HZ, latencyHint: "interactive" });
    const [stream] = await Promise.all([
      this.#askForMicrophone(),
      this.#context.audioWorklet.addModule(new URL("worklet.js", import.meta.url)),
    ]);
    const mono = { channelCount: 1, channelCountMode: "explicit", outputChannelCount: [1] };
    this.#line = new AudioWorkletNode(this.#context, "phone-line", mono);
    this.#line.port.onmessage = ({ data }) => (typeof data === "number" ? onPlayed(data) : onFrame(data));
    this.#line.connect(this.#context.destination);
    if (stream) {
      [this.#track] = stream.getAudioTracks();
      this.#track.onended = onMicrophoneLost;
      this.#context.createMediaStreamSource(stream).connect(this.#line);
    }
  }

  async #askForMicrophone() {
    try {
      return await navigator.mediaDevices.getUserMedia({ audio: { echoCancellation: true, channelCount: 1 } });
    } catch (error) {
      this.microphoneProblem = MICROPHONE_PROBLEMS[error.name] ?? `The microphone did not start: ${error.message}`;
    }
  }

  set muted(muted) {
    if (this.#track) this.#track.enabled = !muted;
  }

  play(pcm) {
    this.#line.port.postMessage(pcm, [pcm]);
  }

  flush() {
    this.#line.port.postMessage("flush");
  }

  close() {
    this.#track?.stop();
    if (this.#context?.state !== "closed") this.#context?.close();
  }
}
