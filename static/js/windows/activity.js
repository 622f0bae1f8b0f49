// Each agent's latest steps, newest first.

import { on } from "../call/state.js";
import { $, element } from "../dom.js";
import { formats } from "../words.js";
import { reveal } from "./desk.js";
import { Sections } from "./sections.js";

const STEP = /^(?:(\d\d):(\d\d):(\d\d) )?(?:note: |([\w.-]+): )?(.*)$/s;
const DAY_MS = 86_400_000;
const CLOCK_SKEW_MS = 300_000;
const feeds = new Sections($("feeds"));

/** The server stamps a line in UTC and an agent's machine in its own zone. The reading that is more recent wins. */
function moment(...clock) {
  const latest = Date.now() + CLOCK_SKEW_MS;
  const ages = [new Date().setUTCHours(...clock), new Date().setHours(...clock)].map(
    (at) => (latest - at + DAY_MS) % DAY_MS,
  );
  return latest - Math.min(...ages);
}

function step(line) {
  const [, hours, minutes, seconds, tool, text] = line.match(STEP);
  const time = hours && formats.time.format(moment(hours, minutes, seconds));
  return element("li", element("span", tool && element("code", tool), text), element("time", time));
}

on("operator.activity", (feed) => {
  if (!feed.lines.length) return feeds.remove(feed.op);
  feeds.put(feed.op, feed, "", element("ol.steps", ...feed.lines.map(step).reverse()));
  reveal("log");
});
