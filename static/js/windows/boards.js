// Each agent's status board: what it is doing, what is left and what is done.

import { on } from "../call/state.js";
import { $, element, icon } from "../dom.js";
import { clockTime, fill, gettext } from "../words.js";
import { reveal } from "./desk.js";
import { Sections } from "./sections.js";

const boards = new Sections($("boards"));

const task = (kind, symbol, label) => (text) =>
  element(`li.${kind}`, icon(symbol), element("span.unseen", `${label}: `), element("span", text));

on("operator.status", (board) => {
  const { op, sub = "", doing, open, done, emoji, emoji_at: emojiAt } = board;
  const key = `${op} ${sub}`;
  if (!doing && !open.length && !done.length) return boards.remove(key);
  const note = emoji
    ? `${emoji} ${fill(gettext("since %(time)s"), { time: clockTime(emojiAt) })}`
    : clockTime(board.at);
  const tasks = [
    ...open.map(task("open", "circle", gettext("To do"))),
    ...done.map(task("done", "circle-check", gettext("Done"))),
  ];
  boards.put(key, board, note, doing && element("p.doing", doing), tasks.length && element("ul.tasks", ...tasks));
  reveal("board");
});
