// The ringing. It is one looped buffer, because a hidden tab's timers are held back and its sound is not.

const RATE_HZ = 24_000;
const BAR_S = 3;
const NOTES = [659, 880, 1047, 880, 659, 880, 1047, 1319].map((hz, place) => ({ hz, atS: place * 0.14 + (place > 3) * 0.2 }));
const PERMISSION_MS = 300; // a browser that wants a tap first never answers

let context;

function bar() {
  const buffer = new AudioBuffer({ length: BAR_S * RATE_HZ, sampleRate: RATE_HZ });
  const samples = buffer.getChannelData(0);
  for (const { hz, atS } of NOTES)
    for (let sample = 0, first = Math.round(atS * RATE_HZ); sample < RATE_HZ; sample++) {
      const t = sample / RATE_HZ;
      samples[first + sample] += 0.2 * Math.min(1, t * 200) * Math.exp(-7 * t) * Math.sin(2 * Math.PI * hz * t);
    }
  return buffer;
}

/** Returns whether the browser lets this page make a sound. Of the tabs that may, one does. */
export async function startTone(afterMs) {
  stopTone();
  const own = (context = new AudioContext());
  const startsAt = Date.now() + afterMs;
  const running = own.resume().then(() => {
    const closed = new Promise((resolve) => (own.onstatechange = () => own.state === "closed" && resolve()));
    const play = () => {
      if (own !== context) return;
      const source = new AudioBufferSourceNode(own, { buffer: bar(), loop: true });
      source.connect(own.destination);
      source.start(own.currentTime + Math.max(0, startsAt - Date.now()) / 1000);
      return closed;
    };
    navigator.locks ? navigator.locks.request("tone", play) : play();
    return true;
  });
  return Promise.race([running.catch(() => false), new Promise((resolve) => setTimeout(resolve, PERMISSION_MS, false))]);
}

export function stopTone() {
  context?.close();
  context = undefined;
}

addEventListener("click", () => context?.resume());
