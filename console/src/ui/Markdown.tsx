/**
 * Markdown as elements. No HTML is ever made from it: each token becomes one of a few known elements, or text.
 * A picture becomes its description, since loading it would tell a stranger what was read.
 */

import MarkdownIt, { type Token } from "markdown-it";
import { h, type ComponentChild } from "preact";
import { useMemo } from "preact/hooks";
import { t } from "../words";
import { CopyButton } from "./controls";

const parser = MarkdownIt({ html: false, breaks: true, linkify: true }).disable(["reference", "lheading"]);

// CommonMark wants a space on the far side of `**` that touches punctuation. Chinese has none: `**时间：**周一`.
const CJK = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\u3001-\u303f\uff01-\uffef“”‘’…—]/u;
parser.inline.State = class extends parser.inline.State {
  override scanDelims(start: number, canSplitWord: boolean) {
    const found = super.scanDelims(start, canSplitWord);
    const [before, after] = [this.src[start - 1] ?? " ", this.src[start + found.length] ?? " "];
    if (found.length > 1 && canSplitWord && (CJK.test(before + after) || before === ":")) {
      found.can_open ||= /[\p{Ps}\p{Pi}\p{S}"'#@-]/u.test(after);
      found.can_close ||= /[\p{P}\p{S}]/u.test(before);
    }
    return found;
  }
};

const TAGS = new Set("p blockquote ul ol li table thead tbody tr th td strong em s".split(" "));
const LINE_END = /\r\n?|\n/;
const LINK = /^(https?:\/\/|mailto:)/i;
// Private-use characters, which carry a highlight's ends through the parser.
const [START, END] = ["\ue000", "\ue001"];
const OURS = /[\ue000-\ue002]/g;
// The stars of a masked number or of a product are no emphasis. This stands for each while the parser is at work.
const STAR = "\ue002";
const LITERAL_STARS = /(?<=\d)\*+(?=\d)|\*{4,}/g;
// A citation straight after an address would be taken for a part of it.
const CITED_ADDRESS = /(https?:\/\/[^\s[]{1,2000})(?=\[\d{1,3}\])/gi;

const normalizeLink = parser.normalizeLink.bind(parser);
parser.normalizeLink = (address) => normalizeLink(address.replaceAll(STAR, "*").replace(OURS, ""));

interface Props {
  text: string;
  highlight?: string;
  /** Its block quotes are drafts, which look like documents and can be copied. */
  drafts?: boolean;
  /** What stands for `[n]`, if that is a citation. */
  cite?: (n: number) => ComponentChild | undefined;
}

export function Markdown({ text, highlight, drafts, cite }: Props) {
  const tokens = useMemo(() => parser.parse(prepared(text, highlight), {}), [text, highlight]);
  return <div class="markdown">{new Drawing(cite, drafts ? text : undefined).all(tokens)}</div>;
}

/** The text for pasting elsewhere: each draft in it is as it would be sent. */
export function unquoted(text: string): string {
  const lines = text.split(LINE_END);
  for (const { type, level, map } of parser.parse(text, {}).reverse()) {
    if (type === "blockquote_open" && !level) lines.splice(map![0], map![1] - map![0], draftIn(text, map!));
  }
  return lines.join("\n").trim();
}

function draftIn(text: string, [from, to]: [number, number]): string {
  const lines = text.split(LINE_END).slice(from, to);
  return wordsOf(parser.parse(prepared(lines.map((line) => line.replace(/^\s*> ?/, "")).join("\n")), {}));
}

/** Plain text, in which a list keeps its numbers and a link its address. */
function wordsOf(tokens: Token[]): string {
  let [words, depth, address] = ["", 0, ""];
  for (const token of tokens) {
    if (token.type.endsWith("list_open") || token.type.endsWith("list_close")) depth += token.nesting;
    if (token.type === "list_item_open") words += `${"  ".repeat(depth - 1)}${token.info ? `${token.info}.` : "-"} `;
    else if (token.type === "inline") words += wordsOf(token.children ?? []);
    else if (token.type === "link_open") address = token.info === "auto" ? "" : ` (${token.attrGet("href")})`;
    else if (token.type === "link_close") words += address;
    else if (token.type.endsWith("break")) words += "\n";
    else if (token.type === "td_close" || token.type === "th_close") words += "\t";
    else if (!token.block) words += token.content;
    else if (token.nesting < 1) words = (words + token.content).trimEnd() + (token.level ? "\n" : "\n\n");
  }
  return words.replaceAll(STAR, "*").trimEnd();
}

function prepared(text: string, highlight?: string): string {
  return withEnds(text.replace(OURS, ""), highlight)
    .replace(CITED_ADDRESS, "$1 ")
    .replace(LITERAL_STARS, (stars) => STAR.repeat(stars.length));
}

/** The ends go inside any list's or table's marks, which would otherwise no longer be read as such. */
function withEnds(text: string, highlight = ""): string {
  const words = highlight.replace(/^(?:[\s|>]|[-*+#]+\s|\d+[.)]\s)+/, "").replace(/[\s|]+$/, "");
  return words ? text.replace(words, () => START + words + END) : text;
}

class Drawing {
  private marking = false;

  constructor(
    private readonly cite: Props["cite"],
    private readonly withDrafts?: string,
  ) {}

  all(tokens: Token[]): ComponentChild[] {
    const open: [Token | null, ComponentChild[]][] = [[null, []]];
    for (const token of tokens) {
      if (token.nesting === 1) {
        open.push([token, []]);
      } else {
        const closed = token.nesting === -1 && open.pop()!;
        open.at(-1)![1].push(closed ? this.element(closed[0]!, closed[1]) : this.leaf(token));
      }
    }
    return open[0]![1];
  }

  private element(token: Token, children: ComponentChild[]): ComponentChild {
    if (token.tag === "a") {
      const href = String(token.attrGet("href"));
      return LINK.test(href) ? h("a", { href, title: href, target: "_blank", rel: "noreferrer" }, children) : children;
    }
    if (token.type === "blockquote_open" && !token.level && this.withDrafts) {
      return (
        <div class="draft">
          <CopyButton text={draftIn(this.withDrafts, token.map!)} label={t("copyDraft")} />
          <blockquote>{children}</blockquote>
        </div>
      );
    }
    if (token.type === "heading_open") return h(token.tag <= "h2" ? "h3" : "h4", null, children);
    if (token.hidden || !TAGS.has(token.tag)) return children;
    const start = token.attrGet("start") ?? undefined;
    const align = /right|center/.exec(String(token.attrGet("style")))?.[0];
    const element = h(token.tag, { start, class: align }, children);
    return token.tag === "table" ? <div class="table">{element}</div> : element;
  }

  private leaf(token: Token): ComponentChild {
    switch (token.type) {
      case "inline":
        return this.all(token.children ?? []);
      case "softbreak":
      case "hardbreak":
        return <br />;
      case "hr":
        return <hr />;
      case "code_inline":
        return <code>{this.marked(token.content)}</code>;
      case "fence":
      case "code_block":
        return <pre>{this.marked(token.content)}</pre>;
      case "image":
        return <span class="muted">[{token.content.replace(OURS, "") || t("picture")}]</span>;
      default:
        return token.content
          .split(/(\[\d{1,3}\])/)
          .map((part, at) => (at % 2 && this.cite?.(Number(part.slice(1, -1)))) || this.marked(part));
    }
  }

  private marked(text: string): ComponentChild[] {
    return text
      .replaceAll(STAR, "*")
      .split(/([\ue000\ue001])/)
      .map((part) => {
        if (part !== START && part !== END) return this.marking && part ? <mark>{part}</mark> : part;
        this.marking = part === START;
        return null;
      });
  }
}
