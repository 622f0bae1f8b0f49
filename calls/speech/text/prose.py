"""The prose in Markdown, with the place in the source of every character.

markdown-it knows only the lines of a block. But its tokens come in source order, so a cursor that looks for each
piece in turn, spoken or not, finds the rest.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.common.html_blocks import block_names
from markdown_it.helpers import parseLinkLabel
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

CODE_BLOCK, LONG_INLINE_CODE = "\ufdd0", "\ufdd1"  # noncharacters, which stand in for what is skipped
LONGEST_INLINE_CODE = 100
MOST_TABLE_ROWS = 100  # further rows are read as a paragraph
INLINE_TAGS = "a abbr b code del em font i img ins kbd mark pre s small span strong sub sup svg tt u video"
TAGS_INSIDE_WORDS, TAGS_BETWEEN_WORDS = frozenset(INLINE_TAGS.split()), frozenset([*block_names, "br"])

_LINE_END = re.compile(r"\r\n?|\n")
_PIECE = re.compile(r"\s+|\||[^\s|]+")  # a table drops the backslash before a bar
_HTML_CODE = re.compile(r"\s*<(?:pre|script|style)\b", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"<([\w-]+)>")
_TAG_NAME = re.compile(r"</?(\w*)")


@dataclass
class Block:
    """A paragraph, heading, list item or table row."""

    is_item: bool
    characters: list[str] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)  # for each character, the source offset just past it
    code: set[int] = field(default_factory=set)  # the characters that are inline code

    def add(self, stand_in: str, end: int) -> None:
        self.characters += stand_in
        self.ends += [end] * len(stand_in)


def blocks(markdown: str) -> list[Block]:
    return _Reader(markdown).read()


def _noting_the_unspoken(rule: Callable[[StateInline, bool], bool]) -> Callable[[StateInline, bool], bool]:
    """Keeps the source of an image or of a link's target, which the cursor has to pass."""

    def noting(state: StateInline, silent: bool) -> bool:
        start = state.pos
        matched = rule(state, silent)
        if matched and not silent:
            start = parseLinkLabel(state, start) if state.src[start] == "[" else start
            state.tokens[-1].markup = state.src[start : state.pos]
        return matched

    return noting


def _table(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Ends a table at a row that lacks most of its cells: filling those in would take quadratic time."""

    def bars(line: int) -> int:
        return state.src.count("|", state.bMarks[line], state.eMarks[line])

    is_table = rules_block.table(state, first, end, True)
    if silent or not is_table:
        return is_table
    end, fewest_bars = min(end, first + 2 + MOST_TABLE_ROWS), bars(first) / 3
    end = next((line for line in range(first + 2, end) if bars(line) < fewest_bars), end)
    return rules_block.table(state, first, end, False)


class _Parser(MarkdownIt):
    def __init__(self) -> None:
        super().__init__("commonmark")
        self.enable(["table", "strikethrough"]).disable("text_join")
        self.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})
        self.inline.ruler.at("link", _noting_the_unspoken(rules_inline.link))
        self.inline.ruler.at("image", _noting_the_unspoken(rules_inline.image))

    # Nothing is rendered, so every address is taken as written.
    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


_PARSER = _Parser()


class _Reader:
    def __init__(self, markdown: str) -> None:
        self._source = re.sub(f"[\0\ufeff{CODE_BLOCK}{LONG_INLINE_CODE}]", " ", markdown)
        self._line_starts = [0, *(end.end() for end in _LINE_END.finditer(markdown)), len(markdown)]
        self._cursor = 0
        self._blocks: list[Block] = []

    def read(self) -> list[Block]:
        previous = ""
        for token in _PARSER.parse(self._source):
            if token.map:
                self._cursor = max(self._cursor, self._line_starts[token.map[0]])
            match token.type:
                case "list_item_open":
                    self._blocks.append(Block(is_item=True))
                    self._pass(token.info + token.markup)
                    if token.info:  # the person may answer "the second one"
                        self._blocks[-1].add(f"{token.info}, ", self._cursor)
                case "paragraph_open" | "heading_open" | "tr_open" if previous != "list_item_open":
                    self._blocks.append(Block(is_item=token.type == "tr_open"))
                case "td_open" | "th_open" if previous != "tr_open":
                    self._blocks[-1].add(" , ", self._cursor)
                case "inline":
                    self._read_inline(token)
                case "html_block" if not _HTML_CODE.match(token.content):
                    self._blocks.append(Block(is_item=False))
                    self._read_inline(*_PARSER.parseInline(token.content))
                case "fence" | "code_block" | "html_block" if token.map and token.content.strip():
                    lines = self._source[self._cursor : self._line_starts[token.map[1]]]
                    self._cursor += len(lines.rstrip())
                    self._blocks.append(Block(is_item=False))
                    self._blocks[-1].add(CODE_BLOCK, self._cursor)
            previous = token.type
        return self._blocks

    def _read_inline(self, inline: Token) -> None:
        block = self._blocks[-1]
        for token in inline.children or ():
            match token.type:
                case "text":
                    self._keep(token.content)
                case "text_special" if token.content == token.markup:  # a backslash that escapes nothing
                    self._keep(token.content)
                case "text_special":  # an escape or an entity
                    self._pass(token.markup)
                    block.add(token.content, self._cursor)
                case "softbreak" | "hardbreak":
                    block.add("\n", self._cursor)
                case "code_inline":
                    self._read_code(token)
                case "html_inline":
                    self._read_tag(token.content)
                case "link_open":
                    self._pass("<" if token.info == "auto" else "[")
                case "link_close" if token.info == "auto":
                    self._close(">")
                case _ if token.nesting < 0:
                    self._close(token.markup)
                case _:
                    self._pass(token.markup)

    def _read_code(self, token: Token) -> None:
        block = self._blocks[-1]
        self._pass(token.markup)
        if len(token.content) > LONGEST_INLINE_CODE:
            self._pass(token.content)
            block.add(f" {LONG_INLINE_CODE}", self._cursor)
        else:
            first = len(block.ends)
            self._keep(token.content)
            block.code.update(range(first, len(block.ends)))
        self._close(token.markup)

    def _read_tag(self, tag: str) -> None:
        name = _TAG_NAME.findall(tag)[0].lower()
        if name in TAGS_INSIDE_WORDS:
            self._pass(tag)
        elif name not in TAGS_BETWEEN_WORDS and _PLACEHOLDER.fullmatch(tag):  # List<String>, git switch <branch>
            self._keep(tag)
        else:
            self._pass(tag)
            self._blocks[-1].add(" ", self._cursor)

    def _keep(self, text: str) -> None:
        block = self._blocks[-1]
        for piece in [text] if self._source.startswith(text, self._cursor) else _PIECE.findall(text):
            if piece.isspace():
                block.add(" ", self._cursor)
            else:
                self._cursor = self._source.find(piece, self._cursor) + len(piece)
                block.characters += piece
                block.ends += range(self._cursor - len(piece) + 1, self._cursor + 1)

    def _pass(self, unspoken: str) -> None:
        for piece in _PIECE.findall(unspoken):
            if not piece.isspace():
                self._cursor = self._source.find(piece, self._cursor) + len(piece)

    def _close(self, mark: str) -> None:
        """A closing mark belongs to the word before it."""
        self._pass(mark)
        if ends := self._blocks[-1].ends:
            ends[-1] = self._cursor
