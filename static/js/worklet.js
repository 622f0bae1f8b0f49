// Runs on the audio thread at 24 kHz: sends the microphone up in frames, and plays what comes down.

const FRAME_SAMPLES = 480; // 20 ms
const REPORT_EVERY_SAMPLES = 2400;
const FADE = 0.97; // for each sample after a flush, so that a cut does not click

class PhoneLine extends AudioWorkletProcessor {
  frame = new Int16Array(FRAME_SAMPLES);
  filled = 0;
  queue = [];
  offset = 0;
  played = 0;
  reported = 0;
  last = 0;

  constructor() {
    super();
    this.port.onmessage = ({ data }) => (data === "flush" ? this.flush() : this.queue.push(new Int16Array(data)));
  }

  process([[microphone]], [[speaker]]) {
    for (let i = 0; i < speaker.length; i++) {
      this.capture(microphone?.[i] ?? 0);
      speaker[i] = this.last = this.queue.length ? this.nextSample() : this.last * FADE;
    }
    const unreported = this.played - this.reported;
    if (unreported >= REPORT_EVERY_SAMPLES || (unreported && !this.queue.length)) {
      this.reported = this.played;
      this.port.postMessage((this.played * 1000) / sampleRate);
    }
    return true;
  }

  capture(sample) {
    this.frame[this.filled++] = Math.max(-1, Math.min(1, sample)) * 32767;
    if (this.filled === FRAME_SAMPLES) {
      this.port.postMessage(this.frame.buffer);
      this.filled = 0;
    }
  }

  nextSample() {
    const sample = this.queue[0][this.offset++] / 32768;
    this.played++;
    if (this.offset === this.queue[0].length) {
      this.queue.shift();
      this.offset = 0;
    }
    return sample;
  }

  flush() {
    this.played += this.queue.reduce((sum, piece) => sum + piece.length, -this.offset);
    this.queue = [];
    this.offset = 0;
  }
}

registerProcessor("phone-line", PhoneLine);
