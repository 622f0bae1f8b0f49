// The settings of rings: subscribing this browser, the test, and a log that keeps itself up to date.

import { ask } from "../api.js";
import { $ } from "../dom.js";
import { redrawOn } from "../redrawing.js";
import { gettext } from "../words.js";

const SYSTEMS = { iPhone: /iPhone/, iPad: /iPad/, Android: /Android/, Windows: /Windows/, Mac: /Mac/, Linux: /Linux|CrOS/ };
const BROWSERS = { Edge: /Edg/, Firefox: /Firefox/, Chrome: /Chrome/, Safari: /Safari/ };

const canPush = "PushManager" in window && "serviceWorker" in navigator;
const redraw = redrawOn("/settings/rings", ["voice_ring", "voice_ring_end", "notice", "ring_routes"], offerSubscribing);

function complain(text) {
  $("push-problem").hidden = !text;
  $("push-problem").lastElementChild.textContent = text;
}

function deviceName() {
  const first = (names) => Object.keys(names).find((name) => names[name].test(navigator.userAgent));
  return [first(SYSTEMS), first(BROWSERS)].filter(Boolean).join(" · ") || undefined;
}

async function subscribe() {
  if (!isSecureContext) throw new Error(gettext("A browser takes pushes only from a site with HTTPS."));
  if (!canPush) {
    $("ios").open = true;
    throw new Error(gettext("This browser takes no pushes here. On an iPhone or iPad, follow the steps below."));
  }
  if ((await Notification.requestPermission()) !== "granted")
    throw new Error(gettext("Notifications are blocked. Allow them for this site in the browser's settings."));
  let subscription;
  try {
    await navigator.serviceWorker.register("/service-worker.js");
    const { pushManager } = await navigator.serviceWorker.ready;
    await (await pushManager.getSubscription())?.unsubscribe(); // it may be dead, or for another key
    subscription = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: $("push").dataset.key });
  } catch (error) {
    throw new Error(`${gettext("The browser could not subscribe:")} ${error.message}`);
  }
  await ask("POST", "/push/subscriptions", { body: { ...subscription.toJSON(), name: deviceName() } });
  await redraw();
}

function offerSubscribing() {
  $("subscribe").hidden = Boolean($("this-device")) && canPush && Notification.permission === "granted";
}

function act(button, action) {
  button.onclick = async () => {
    complain("");
    button.ariaBusy = true;
    await action().catch(({ message }) => complain(message));
    button.ariaBusy = false;
  };
}

act($("subscribe"), subscribe);
act($("test"), () => ask("POST", "/push/test"));
offerSubscribing();
$("ios").open = navigator.standalone === false; // Safari on iOS, outside the installed app

const zone = $("without-zone")?.elements.zone;
const ownZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
if (zone && [...zone.options].some(({ value }) => value === ownZone)) zone.value = ownZone;
