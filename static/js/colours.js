// Each speaker has one hue, on its chip, its words and the ring.

export const DELTA_HUE = 280;
export const PERSON_HUE = 185;
const AGENT_HUES = [45, 245, 340, 140, 90, 310];
const agents = [];

export function hueOf(name, role = "operator") {
  if (role !== "operator") return role === "user" ? PERSON_HUE : DELTA_HUE;
  if (!agents.includes(name)) agents.push(name);
  return AGENT_HUES[agents.indexOf(name) % AGENT_HUES.length];
}

export function coloured(target, name, role) {
  target.style.setProperty("--hue", hueOf(name, role));
  return target;
}
