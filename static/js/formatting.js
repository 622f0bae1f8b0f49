// Formats an agent's line in a transcript. The Markdown parser is fetched only when a line needs it.

import { all } from "./dom.js";

const MARKS = /[`*|#]|\]\(|^\s*(?:[->~]|\d+\.)/m;

export async function formatAgentsWords(item) {
  for (const words of all(".text", item).filter(({ textContent }) => MARKS.test(textContent))) {
    const { markdown } = await import("./markdown.js");
    words.replaceWith(markdown(words.textContent));
  }
}
