/** What a person has typed into forms and not saved. It is kept in the tab, so that it outlives a card or a page. */

import type { FieldSchema, Json, Pause, Values } from "../api/types";
import { keepDraft, recallDraft } from "../lib/drafts";

export type Typed = Record<string, string>;

export class Edits {
  /** The forms that can be edited on the screen now, by their runs. */
  readonly open = new Map<string, Pause>();
  private readonly typed = new Map<string, Typed>();

  of(runId: string): Typed {
    return this.typed.get(runId) ?? recallDraft<Typed>(`form:${runId}`) ?? {};
  }

  set(runId: string, typed: Typed | null): void {
    this.typed.set(runId, typed ?? {});
    keepDraft(`form:${runId}`, typed);
  }

  get unsaved(): [runId: string, pause: Pause][] {
    return [...this.open].filter(([id, pause]) => Object.keys(editsOf(pause, this.of(id))).length);
  }
}

/** Each field's text as it is on the screen. */
export function textsOf({ question }: Pause, typed: Typed = {}): Typed {
  const fields = Object.entries(question?.form_schema?.properties ?? {});
  return Object.fromEntries(
    fields.map(([name, field]) => [
      name,
      Object.hasOwn(typed, name) ? typed[name]! : asText(field, question?.form_data?.[name]),
    ]),
  );
}

/** The values on the screen that are not the server's. */
export function editsOf(pause: Pause, typed: Typed): Values {
  const [saved, fields] = [textsOf(pause), pause.question?.form_schema?.properties ?? {}];
  const changed = Object.entries(textsOf(pause, typed)).filter(([name, text]) => text !== saved[name]);
  return Object.fromEntries(changed.map(([name, text]) => [name, asValue(fields[name]!, text)]));
}

export const isNumber = (field: FieldSchema) => field.type === "number" || field.type === "integer";

function asText(field: FieldSchema, value?: Json): string {
  return field.format === "datetime-local" ? String(value ?? "").replace(" ", "T") : String(value ?? "");
}

function asValue(field: FieldSchema, text: string): Json {
  if (!text) return null;
  if (field.type === "boolean") return text === "true";
  return isNumber(field) ? Number(text) : field.format ? text.replace("T", " ") : text;
}
