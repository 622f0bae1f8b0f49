// Runs on the audio thread: sends the microphone up in frames, and plays what comes down.
// It runs at the device's rate, because Firefox connects a microphone to no other.

import { Resampler } from "./resampler.js";

const LINE_RATE_HZ = 24000;
const FRAME_SAMPLES = 480; // 20 ms
const REPORT_EVERY_SAMPLES = 2400;
const FADE = 0.97; // for each sample after a flush, so that a cut does not click
const INAUDIBLE = 1e-6;

class PhoneLine extends AudioWorkletProcessor {
  up = new Resampler(sampleRate, LINE_RATE_HZ);
  frame = new Int16Array(FRAME_SAMPLES);
  filled = 0;

  down = new Resampler(LINE_RATE_HZ, sampleRate);
  queue = []; // each piece knows its `start`, in samples since the page was loaded
  offset = 0;
  last = 0;

  constructor() {
    super();
    this.port.onmessage = ({ data }) => (data === "flush" ? this.flush() : this.queue.push(data));
  }

  process([[microphone]], [[speaker]]) {
    for (let i = 0; i < speaker.length; i++) {
      this.up.put(microphone?.[i] ?? 0);
      while (!this.up.isHungry) this.capture(this.up.take());
      while (this.down.isHungry) this.down.put((this.last = this.nextSample()));
      speaker[i] = this.down.take();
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
    if (!this.queue.length) return Math.abs(this.last) < INAUDIBLE ? 0 : this.last * FADE;
    const { samples, start } = this.queue[0];
    const sample = samples[this.offset++] / 32768;
    const isOver = this.offset === samples.length;
    if (isOver || this.offset % REPORT_EVERY_SAMPLES === 0) this.port.postMessage(start + this.offset);
    if (isOver) {
      this.queue.shift();
      this.offset = 0;
    }
    return sample;
  }

  flush() {
    this.queue = [];
    this.offset = 0;
  }
}

registerProcessor("phone-line", PhoneLine);
