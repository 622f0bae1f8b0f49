// Changes the rate of a stream, one sample at a time, with a windowed sinc filter. It delays by under a millisecond.

const ZERO_CROSSINGS = 12;
const PHASES = 256;
const PASSBAND = 0.92;

const sinc = (x) => (x ? Math.sin(Math.PI * x) / (Math.PI * x) : 1);
const hann = (x) => 0.5 + 0.5 * Math.cos(Math.PI * x);

export class Resampler {
  #step;
  #filters;
  #recent; // holds every sample twice, so that the newest are always in one run
  #oldest = 0;
  #position = 1; // of the next output, in input samples past the middle of the filter

  constructor(fromHz, toHz) {
    this.#step = fromHz / toHz;
    const cutoff = PASSBAND * Math.min(1, toHz / fromHz);
    const half = Math.ceil(ZERO_CROSSINGS / cutoff);
    this.#recent = new Float32Array(4 * half);
    this.#filters = Array.from({ length: PHASES }, (_, phase) =>
      new Float32Array(2 * half).map((_, tap) => {
        const distance = tap - half + 1 - phase / PHASES;
        return cutoff * sinc(cutoff * distance) * hann(distance / half);
      }),
    );
  }

  /** Whether `put` must come before the next `take`. */
  get isHungry() {
    return this.#position >= 1;
  }

  put(sample) {
    const taps = this.#recent.length / 2;
    this.#recent[this.#oldest] = this.#recent[this.#oldest + taps] = sample;
    this.#oldest = (this.#oldest + 1) % taps;
    this.#position--;
  }

  take() {
    const filter = this.#filters[Math.floor(this.#position * PHASES)];
    let sum = 0;
    for (let tap = 0; tap < filter.length; tap++) sum += filter[tap] * this.#recent[this.#oldest + tap];
    this.#position += this.#step;
    return sum;
  }
}
