// Keeps a microphone open: if the chosen one is unplugged, the next best takes over.

import { gettext } from "../words.js";

const PROBLEMS = {
  NotAllowedError: gettext("The microphone is blocked. Allow it in the site settings beside the address bar."),
  NotFoundError: gettext("No microphone was found. Plug one in, and it will be used at once."),
  NotReadableError: gettext("Another program is using the microphone. Close it, then try again."),
};
const OTHER_PROBLEM = gettext("The microphone did not start. Choose another in the options.");

export const microphoneProblem = (error) => PROBLEMS[error.name] ?? OTHER_PROBLEM;

export class Microphone {
  #onChange;
  #track;
  #enabled = true;
  #attempt; // the newest call of `open`, or nothing while closed
  #deviceId;

  /** `onChange` gets a `stream`, or the `problem` that is in its way, or neither while the browser is asked. */
  constructor(onChange) {
    this.#onChange = onChange;
    navigator.mediaDevices?.addEventListener(
      "devicechange",
      () => this.#attempt?.error === "NotFoundError" && this.open(),
    );
  }

  async open(deviceId = this.#deviceId) {
    this.close();
    this.#onChange({});
    this.#deviceId = deviceId;
    const attempt = (this.#attempt = {});
    try {
      const stream = await this.#ask(deviceId);
      const [track] = stream.getAudioTracks();
      if (attempt === this.#attempt) this.#use(stream, track);
      else track.stop();
    } catch (error) {
      attempt.error = error.name;
      if (attempt === this.#attempt) this.#onChange({ problem: microphoneProblem(error) });
    }
  }

  close() {
    this.#track?.stop();
    this.#track = this.#attempt = undefined;
  }

  /** A disabled microphone gives zeros, which the server needs in order to keep time. */
  set enabled(enabled) {
    this.#enabled = enabled;
    if (this.#track) this.#track.enabled = enabled;
  }

  async #ask(deviceId) {
    const audio = { echoCancellation: true, channelCount: 1, deviceId: deviceId ? { exact: deviceId } : undefined };
    try {
      return await navigator.mediaDevices.getUserMedia({ audio });
    } catch (error) {
      if (deviceId && error.name !== "NotAllowedError") return this.#ask();
      throw error;
    }
  }

  #use(stream, track) {
    this.#track = track;
    track.enabled = this.#enabled;
    track.onended = () => this.open();
    const report = () => this.#onChange(track.muted ? { problem: PROBLEMS.NotReadableError } : { stream });
    track.onmute = track.onunmute = report; // by the system, as during a phone call
    report();
  }
}
