// The account's news, as it happens.
//
// A browser allows six connections to a host over HTTP/1.1, so all tabs share one: the tab that was last shown reads
// the stream and passes each item on. A phone suspends the others.

const SILENT_MS = 60_000; // the server pings every 40 s
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 5000;

const page = new EventTarget();
const tabs = new BroadcastChannel("events");
let isConnected = false;
let turn;

/** `handler` gets each item of this type. "disconnected" is one too, with `signedOut` if trying again is no use. */
export function on(type, handler) {
  page.addEventListener(type, ({ detail }) => handler(detail));
}

/** News can be lost, so read the truth here: `handler` runs once connected, and again after every gap. */
export function onConnect(handler) {
  on("connected", handler);
  on("missed", handler);
  if (isConnected) handler();
}

function deliver(item) {
  isConnected = item.type !== "disconnected";
  page.dispatchEvent(new CustomEvent(item.type, { detail: item }));
}

function share(item) {
  tabs.postMessage(item);
  deliver(item);
}

/** Returns the status once the stream is over. */
async function read(signal) {
  const silence = new AbortController();
  const watch = () => setTimeout(() => silence.abort(), SILENT_MS);
  let watchdog = watch();
  try {
    const reply = await fetch("/events", { signal: AbortSignal.any([signal, silence.signal]), cache: "no-store" });
    if (!reply.ok) return reply.status;
    const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let piece, rest = ""; (piece = (await reader.read()).value); ) {
      clearTimeout(watchdog);
      watchdog = watch();
      const lines = (rest + piece).split("\n");
      rest = lines.pop();
      for (const line of lines) if (line.startsWith("data:")) share(JSON.parse(line.slice(5)));
    }
    return reply.status;
  } catch {
    return 0;
  } finally {
    clearTimeout(watchdog);
  }
}

async function keepReading(signal) {
  for (let waitMs = FIRST_RETRY_MS; ; waitMs = Math.min(2 * waitMs, LAST_RETRY_MS)) {
    const status = await read(signal);
    if (signal.aborted) return;
    if (isConnected) waitMs = FIRST_RETRY_MS;
    if (status !== 200) share({ type: "disconnected", signedOut: status === 401 });
    if (status === 401) return;
    await new Promise((resolve) => setTimeout(resolve, waitMs));
  }
}

function takeTurn({ steal }) {
  turn?.abort();
  turn = new AbortController();
  const { signal } = turn;
  // Plain HTTP has no locks. There, each tab in view reads for itself.
  if (!navigator.locks) return document.hidden || keepReading(signal);
  navigator.locks
    .request("events", steal ? { steal } : { signal }, () => keepReading(signal))
    .catch(() => signal.aborted || takeTurn({ steal: false }));
}

tabs.onmessage = ({ data }) => navigator.locks && deliver(data);
addEventListener("online", () => takeTurn({ steal: !document.hidden }));
document.addEventListener("visibilitychange", () => {
  if (!document.hidden || !navigator.locks) takeTurn({ steal: true });
});
takeTurn({ steal: true });
