// Shows rings while no page is open, and gives the installed app a page of its own when the server is out of reach.
// Nothing of a call is ever cached.

const OFFLINE_PAGE = "{% url 'offline' %}";
const STYLES = ["tokens", "elements", "pages"].map((name) => `{% get_static_prefix %}css/${name}.css`);

addEventListener("install", (event) => {
  skipWaiting();
  event.waitUntil(caches.open("offline").then((cache) => cache.addAll([OFFLINE_PAGE, ...STYLES])));
});

addEventListener("fetch", (event) => {
  const { request } = event;
  const standIn = request.mode === "navigate" ? OFFLINE_PAGE : STYLES.find((path) => request.url.endsWith(path));
  if (standIn && request.method === "GET") {
    event.respondWith(fetch(request).catch(() => caches.match(standIn, { ignoreVary: true })));
  }
});

addEventListener("activate", (event) => event.waitUntil(clients.claim()));

// Safari withdraws the permission if a push shows nothing, so every one does.
addEventListener("push", (event) => {
  const { id, title, text, actions, declineKey } = event.data.json();
  const ringing = declineKey && { actions, requireInteraction: true, vibrate: [400, 200, 400, 800, 400, 200, 400] };
  const look = { body: text, icon: "{% static 'app/icon-192.png' %}", ...ringing };
  event.waitUntil(registration.showNotification(title, { ...look, tag: id, data: { declineKey } }));
});

addEventListener("notificationclick", (event) => {
  const { notification, action } = event;
  notification.close();
  if (action === "decline") event.waitUntil(post("/push/decline", { key: notification.data.declineKey }));
  else event.waitUntil(openHome(action === "accept" && notification.tag));
});

addEventListener("pushsubscriptionchange", (event) => event.waitUntil(renew(event)));

async function renew({ newSubscription, oldSubscription }) {
  const subscription = newSubscription ?? (await registration.pushManager.subscribe(oldSubscription.options));
  await post("/push/renew", subscription);
}

function post(path, fields) {
  return fetch(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(fields) });
}

/** A home page that is open is told, not loaded anew: it may hold a call. */
async function openHome(acceptedId) {
  const pages = await clients.matchAll({ type: "window" });
  const page = pages.find(({ url }) => new URL(url).pathname === "/");
  if (!page) return clients.openWindow(acceptedId ? `/?ring=${acceptedId}` : "/");
  if (acceptedId) page.postMessage({ acceptedId });
  return page.focus();
}
