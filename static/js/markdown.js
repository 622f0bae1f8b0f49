// An agent's Markdown as elements. Its HTML stays text, and a picture becomes a link, so nothing is ever loaded.

import MarkdownIt from "../vendor/markdown-it/markdown-it.min.js";
import { element, tool, withAttributes } from "./dom.js";
import { highlight } from "./highlight.js";
import { gettext } from "./words.js";

const LONGEST_COLOURED = 10_000;
const parser = new MarkdownIt({ linkify: true, breaks: true });
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false }); // or `setup.py` would be an address

/** Agents also link to files on their own machine, which lead nowhere from here. */
function link(href, ...label) {
  if (!/^https?:\/\//i.test(href)) return withAttributes(element("span", ...label), { title: href });
  return withAttributes(element("a", ...label), { href, title: href, target: "_blank", rel: "noopener noreferrer" });
}

function codeBlock({ content, info }) {
  const code = element("code", content.replace(/\n$/, ""));
  if (info && content.length <= LONGEST_COLOURED) highlight(code, info.trim());
  const copy = withAttributes(tool("copy", gettext("Copy")), { "data-copy": "" });
  return element("div.code", withAttributes(element("pre", code), { tabindex: 0 }), copy);
}

function node(token) {
  const { type, tag, content } = token;
  if (type === "text") return content;
  if (type === "inline") return build(token.children, new DocumentFragment());
  if (type === "fence" || type === "code_block") return codeBlock(token);
  if (type === "image") return link(token.attrGet("src"), content || token.attrGet("src"));
  if (type === "link_open") return link(token.attrGet("href"));
  if (type === "heading_open") return element("p.heading");
  if (type === "table_open") return withAttributes(element("table"), { tabindex: 0 });
  if (type === "ordered_list_open") return withAttributes(element("ol"), { start: token.attrGet("start") ?? 1 });
  return element(tag, content);
}

function build(tokens, root) {
  const open = [root];
  for (const token of tokens.filter(({ hidden }) => !hidden)) {
    if (token.nesting < 0) {
      open.pop();
      continue;
    }
    const made = node(token);
    open.at(-1).append(made);
    if (token.nesting > 0) open.push(made);
  }
  return root;
}

const letters = (text) => text.replace(/[^\p{L}\p{N}]/gu, "").length;

/** Markdown drops some words, such as a table's cells beyond its head. A text that would lose any stays as it is. */
export function markdown(text) {
  const tokens = parser.parse(text, {});
  const isWhole = letters(tokens.map(({ content, info }) => content + info).join("")) >= letters(text);
  return isWhole ? build(tokens, element("div.prose")) : element("div.prose.verbatim", text);
}
