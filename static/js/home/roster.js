// The running agents: the most urgent first, each with its children, and those on an offline machine last.

import { BY_URGENCY, isMain, lamp, needsPerson, standing, wordsFor } from "../conversations/standing.js";
import { conversations, onChange, questions } from "../conversations/store.js";
import { $, element, icon, setChildren } from "../dom.js";
import { fill, gettext } from "../words.js";
import { Row } from "./row.js";

const AT_FIRST = 12;
const TIMES_EVERY_MS = 30_000;
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const rows = new Map();
let showsAll = false;

/** Those at work go by name: by their activity, they would change places all the time. */
function inOrder(a, b) {
  const urgency = (row) => BY_URGENCY.indexOf(standing(row));
  const time = (row) => (standing(row) === "running" ? 0 : Date.parse(row.lastActivityAt));
  return (
    b.online - a.online ||
    (!a.online && a.machineId - b.machineId) ||
    isMain(b) - isMain(a) ||
    urgency(a) - urgency(b) ||
    time(b) - time(a) ||
    byName(a.name, b.name) ||
    byName(a.id, b.id)
  );
}

function families() {
  const parentOf = (row) => (conversations.has(row.parentId) ? row.parentId : null);
  const childrenOf = Map.groupBy([...conversations.values()].sort(inOrder), parentOf);
  const family = (row) => [row, ...(childrenOf.get(row.id) ?? []).flatMap(family)];
  return (childrenOf.get(null) ?? []).map(family);
}

function isSought([{ name, agent, workspace, machineName }]) {
  const known = [name, agent, workspace, machineName].join(" ").toLowerCase();
  return $("seek")
    .value.toLowerCase()
    .split(/\s+/)
    .every((word) => known.includes(word));
}

function lines(row, place, listed) {
  if (!rows.has(row.id)) rows.set(row.id, new Row(row));
  const above = listed[place - 1];
  const isFirstOffline = !row.online && (!above || above.online || above.machineId !== row.machineId);
  const offline = () => fill(gettext("%(machine)s is offline"), { machine: row.machineName || gettext("A machine") });
  return [...(isFirstOffline ? [element("li.machine", icon("wifi-off"), offline())] : []), rows.get(row.id).show(row)];
}

function tally() {
  const agents = [...conversations.values()].filter((row) => isMain(row) && !row.isAssistant);
  const byState = Map.groupBy(agents, standing);
  const count = (state) => [wordsFor(state, gettext("others")), element("b", `${byState.get(state).length}`)];
  return BY_URGENCY.filter((state) => byState.has(state)).map((state) => element("li", lamp(state), ...count(state)));
}

function render() {
  for (const id of rows.keys()) if (!conversations.has(id)) rows.delete(id);
  const everyone = families();
  const sought = everyone.filter(isSought);
  const most = showsAll ? Infinity : Math.max(AT_FIRST, sought.filter(([row]) => needsPerson(row)).length);
  const focused = document.activeElement;
  setChildren($("roster"), sought.slice(0, most).flat().flatMap(lines));
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });

  $("tally").replaceChildren(...tally());
  $("show-all").hidden = sought.length <= most;
  $("show-all").textContent = fill(gettext("Show all %(count)s"), { count: sought.length });
  $("seek").parentElement.hidden = everyone.length <= AT_FIRST && !$("seek").value;
  $("agents").hidden = !everyone.length;
  $("setup").hidden = everyone.some(([row]) => !row.isAssistant);
  $("ended").hidden &&= !everyone.length;
  $("needs").hidden = !questions.size;
  document.body.classList.toggle("staffed", everyone.length + questions.size > 0);
}

$("seek").oninput = render;
$("show-all").onclick = () => {
  const firstNew = $("roster").children.length;
  showsAll = true;
  render();
  $("roster")
    .querySelector(`li:nth-child(n + ${firstNew + 1}) a`)
    .focus({ preventScroll: true });
};
onChange(render);
setInterval(() => rows.size && render(), TIMES_EVERY_MS);
