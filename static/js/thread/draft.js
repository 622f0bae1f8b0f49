// The assistant's answer while it is being written. The journal takes over once it is whole.

import { conversations, here, onChange } from "../conversations/store.js";
import { $, element } from "../dom.js";
import * as news from "../events.js";
import { markdown } from "../markdown.js";

const list = $("draft");
let draft;

function render() {
  const row = conversations.get(here);
  list.hidden = !draft || row?.stopKey !== draft.afterStop || Boolean(row.endedAt);
  list.replaceChildren(...(list.hidden ? [] : [element("li.assistant", markdown(draft.text))]));
}

news.on("draft", (item) => {
  if (item.conversationId !== here) return;
  draft = item;
  render();
});
onChange(render);
