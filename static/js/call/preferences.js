// Choices that belong to this device.

const KEY = "voicehook.preferences";
const DEFAULTS = { microphone: "", speaker: "", cues: true, shortcuts: true, preset: "bigmid" };

export const preferences = { ...DEFAULTS, ...JSON.parse(localStorage.getItem(KEY)) };

export function prefer(change) {
  localStorage.setItem(KEY, JSON.stringify(Object.assign(preferences, change)));
}
