// The page of a past call.

import { ask } from "./api.js";
import { coloured } from "./colours.js";
import { $, all } from "./dom.js";
import { formatAgentsWords } from "./formatting.js";
import { highlight } from "./highlight.js";

async function answer(button) {
  const { verdict, option } = button.dataset;
  try {
    await ask("POST", `/questions/${button.parentElement.dataset.question}/answer`, { body: { verdict, option } });
    location.reload();
  } catch (refusal) {
    Object.assign($("problem"), { textContent: refusal.message, hidden: false }).scrollIntoView();
  }
}

for (const button of all("[data-verdict]")) button.onclick = () => answer(button);
for (const code of all("pre code")) highlight(code, code.dataset.title);
for (const name of all(".speaker")) coloured(name, name.textContent, name.closest(".transcript li")?.className);
all(".transcript > li:not(.user)").forEach(formatAgentsWords);
