/** An answer spells out its form, record or call for clients that cannot draw them. A card draws them here. */

import type { Json, Schema, Values } from "../api/types";

export interface Card {
  form_data?: Values | null;
  form_schema?: Schema | null;
  problems?: string[];
  tool?: string;
}

/** A line goes only if a card shows all that it says, so "Amount: 550 is over the limit" stays. */
export function wordsBeside(answer: string, cards: Card[]): string {
  return cards.reduce(without, answer).replace(/\n{3,}/g, "\n\n");
}

function without(text: string, { form_data, form_schema, problems = [], tool }: Card): string {
  const fields = Object.entries(form_data ?? {}).map(
    ([name, value]) => [form_schema?.properties?.[name]?.title ?? name, value] as const,
  );
  for (const [label, value] of fields) {
    if (typeof value === "string" && value.includes("\n")) {
      text = text.replace(`${label}: ${value}`, () => `${label}: ${spaced(value)}`);
    }
  }
  for (const problem of problems) text = text.replace(problem, () => spaced(problem));

  function isShown(line: string): boolean {
    if (problems.some((problem) => spaced(problem) === spaced(line))) return true;
    if (tool && line.startsWith(`${tool} {`) && line.endsWith("}")) return true;
    const item = line.replace(/^[-*] /, "").trim();
    return [item, item.replaceAll("**", "")].some(
      (item) =>
        item === form_schema?.title ||
        fields.some(([label, value]) => item.startsWith(label) && gives(item.slice(label.length), value)),
    );
  }

  // An empty line is left in its place, so that the next sentence does not join a list above it.
  return text
    .split("\n")
    .map((line) => (isShown(line) ? "" : line))
    .join("\n");
}

const spaced = (text: string) => text.replace(/\s+/g, " ").trim();

function gives(rest: string, value: Json): boolean {
  if (!/^[:：]/.test(rest)) return false;
  const said = spaced(rest.slice(1));
  if (typeof value === "number") return !!said && Number(said.replaceAll(",", "")) === value;
  if (typeof value === "boolean") return (value ? /^(yes|true|是)$/i : /^(no|false|否)$/i).test(said);
  return said === (value === null ? "-" : spaced(String(value)));
}
