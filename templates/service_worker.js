// Gives the installed app a page of its own when the server is out of reach. Nothing of a call is ever cached.

const OFFLINE_PAGE = "{% url 'offline' %}";
const STYLES = ["tokens", "elements", "pages"].map((name) => `{% get_static_prefix %}css/${name}.css`);

addEventListener("install", (event) => {
  event.waitUntil(caches.open("offline").then((cache) => cache.addAll([OFFLINE_PAGE, ...STYLES])));
});

addEventListener("fetch", (event) => {
  const { request } = event;
  const standIn = request.mode === "navigate" ? OFFLINE_PAGE : STYLES.find((path) => request.url.endsWith(path));
  if (standIn && request.method === "GET") {
    event.respondWith(fetch(request).catch(() => caches.match(standIn, { ignoreVary: true })));
  }
});
