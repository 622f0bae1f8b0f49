// What a conversation is doing, as a lamp and in the server's words.

import { $, element, withAttributes } from "../dom.js";
import { fill } from "../words.js";

const WORDS = JSON.parse($("state-words").textContent);
export const BY_URGENCY = Object.keys(WORDS);

export const isMain = (row) => !row.parentId && !row.headless;
export const standing = (row) => (row.endedAt ? "ended" : row.online ? row.state : "offline");
export const needsPerson = (row) => isMain(row) && ["permission", "decision"].includes(standing(row));
export const wordsFor = (state, awaited) => fill(WORDS[state], { name: awaited || WORDS.unnamed });
export const stateWords = (row) => wordsFor(standing(row), row.awaited);
export const lamp = (state) => withAttributes(element("span.lamp"), { "data-lamp": state });
export const pageOf = ({ id }) => `/c/${id}`;

/** What it is busy with, or else the first line of what it said last. */
export const latest = (row) => (standing(row) === "running" ? row.activity : row.newestLine);
