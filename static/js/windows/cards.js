// What agents show: text, code, links and images, newest first.

import { on } from "../call/state.js";
import { coloured } from "../colours.js";
import { $, announce, element, icon, tool, withAttributes } from "../dom.js";
import { highlight } from "../highlight.js";
import { fill, gettext } from "../words.js";
import { reveal } from "./desk.js";

const MOST_CARDS = 20;
const ADDRESS = /(https?:\/\/[^\s<>"]*[^\s<>".,;:!?)])/i;

const link = (selector, href, ...children) =>
  withAttributes(element(selector, ...children), { href, target: "_blank", rel: "noopener noreferrer" });

const BODIES = {
  text: ({ text }) =>
    element("p", ...text.split(ADDRESS).map((part, place) => (place % 2 ? link("a", part, part) : part))),
  link: ({ text }) => link("a.address", text, element("span", text), icon("arrow-up-right")),
  image: (card) =>
    element(
      "div",
      link("a", card.url, withAttributes(element("img"), { src: card.url, alt: card.title || gettext("Card") })),
      card.text && BODIES.text(card),
    ),
  code({ text, title }) {
    const code = element("code", text);
    highlight(code, title);
    return withAttributes(element("pre", code), { tabindex: 0 });
  },
};

on("operator.card", (card) => {
  const { speaker, text } = card;
  const title = card.title || gettext("Card");
  const copy = text && withAttributes(tool("copy", gettext("Copy")), { "data-copy": text });
  const header = element("header", element("h3", title), element("b.speaker", speaker), copy);
  $("cards").prepend(coloured(element("li.card", header, BODIES[card.kind](card)), speaker));
  $("cards").children[MOST_CARDS]?.remove();
  $("cards").parentElement.scrollTop = 0;
  if (!card.replay) announce(fill(gettext("%(speaker)s shows: %(title)s"), { speaker, title }));
  reveal("cards");
});
on("joined", () => $("cards").replaceChildren());
