/** A form, drawn from its JSON Schema. What is submitted is always what the server last showed. */

import { ClipboardPen } from "lucide-preact";
import { useState } from "preact/hooks";
import type { FieldSchema, Json, Pause, Reply, Values } from "../api/types";
import { plain } from "../lib/format";
import { Badge, Button, Field, Form, Status, type Tone } from "../ui/controls";
import { Markdown } from "../ui/Markdown";
import { RecordCard } from "../ui/tables";
import { t, type Word } from "../words";
import type { Acting } from "./Answer";
import { useMovedOn } from "./outcome";

/** The answer lists a form or a record for clients that cannot draw it. This is the rest of what it says. */
export function wordsBeside({ answer, form_schema: schema }: Reply): string {
  const labels = Object.values(schema?.properties ?? {}).flatMap(({ title }) => [`${title}:`, `${title}：`]);
  return answer
    .split("\n")
    .filter((line) => line !== schema?.title && !labels.some((label) => line.replace(/^- /, "").startsWith(label)))
    .join("\n");
}

export function FormCard({ reply, isCurrent, busy, onSend }: Acting) {
  const { pause, form_schema: schema } = reply;
  const later = useMovedOn(reply, isCurrent);
  const record = <RecordCard values={reply.form_data ?? {}} schema={schema} />;
  if (!isCurrent) {
    return (
      <details>
        <summary>{t("earlierForm", { title: schema!.title ?? "" })}</summary>
        {record}
      </details>
    );
  }
  // The form may have been edited elsewhere, or opened again by an approver who turned it down.
  const open = later ? later.pauses.find((one) => one.kind === "form") : pause?.kind === "form" && pause;
  const [word, tone] = standing(reply);
  return (
    <section class="card stack" aria-label={schema!.title}>
      <div class="row spread">
        <h3>
          <ClipboardPen size={17} /> {schema!.title}
        </h3>
        {later ? <Status of={later.status} /> : <Badge tone={tone}>{t(word)}</Badge>}
      </div>
      {later && open && <Markdown text={wordsBeside({ ...reply, answer: open.question?.message ?? "" })} />}
      {open ? <Editor key={open.id} pause={open} busy={busy} onSend={onSend} /> : record}
      {typeof later?.output === "string" && <Markdown text={later.output} />}
      {pause?.kind === "approval" && !later && (
        <div class="row">
          <Button disabled={busy} onClick={() => onSend({ action: "cancel", pause_id: pause.id })}>
            {t("withdraw")}
          </Button>
        </div>
      )}
    </section>
  );
}

function standing({ pause, receipt, is_complete }: Reply): [Word, Tone?] {
  if (pause?.kind === "form") return is_complete === "1" ? ["formReady", "info"] : ["formIncomplete", "warn"];
  if (pause) return [pause.kind === "approval" ? "formAwaits" : "formInDoubt", "warn"];
  return receipt === null ? ["formClosed"] : ["formSubmitted", "good"];
}

function Editor({ pause, busy, onSend }: Pick<Acting, "busy" | "onSend"> & { pause: Pause }) {
  const { form_schema: schema, form_data: values = {}, is_complete } = pause.question!;
  const [typed, setTyped] = useState<Record<string, string>>({});
  const fields = Object.entries(schema?.properties ?? {});
  const edits: Values = Object.fromEntries(
    fields
      .filter(([name, field]) => Object.hasOwn(typed, name) && typed[name] !== asText(field, values[name]))
      .map(([name, field]) => [name, asValue(field, typed[name]!)]),
  );
  const isEdited = Object.keys(edits).length > 0;

  return (
    <Form onSubmit={() => isEdited && onSend({ form_data: edits, pause_id: pause.id })}>
      <div class="fields">
        {fields.map(([name, field]) => (
          <Input
            name={name}
            field={field}
            needed={!!schema?.required?.includes(name)}
            text={Object.hasOwn(typed, name) ? typed[name]! : asText(field, values[name])}
            onChange={(text) => setTyped((typed) => ({ ...typed, [name]: text }))}
          />
        ))}
      </div>
      <div class="row">
        {isEdited || !is_complete ? (
          <Button key="save" submit kind="primary" disabled={busy || !isEdited}>
            {t("saveChanges")}
          </Button>
        ) : (
          <Button kind="primary" disabled={busy} onClick={() => onSend({ action: "confirm", pause_id: pause.id })}>
            {t("submitForm")}
          </Button>
        )}
        <Button disabled={busy} onClick={() => onSend({ action: "cancel", pause_id: pause.id })}>
          {t("discardForm")}
        </Button>
        {isEdited && <small>{t("saveFirst")}</small>}
      </div>
    </Form>
  );
}

interface InputProps {
  name: string;
  field: FieldSchema;
  needed: boolean;
  text: string;
  onChange: (text: string) => void;
}

function Input({ name, field, needed, text, onChange }: InputProps) {
  const common = {
    value: text,
    "aria-required": needed,
    "aria-invalid": needed && !text,
    onInput: (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value),
  };
  const choices = field.type === "boolean" ? [true, false] : field.enum;
  const hint = field.readOnly ? t("workedOut") : needed && !text ? t("needed") : field.description;
  const type = (isNumber(field) ? "number" : (field.format ?? "text")) as "text";
  return (
    <Field label={field.title ?? name} hint={hint}>
      {field.readOnly ? (
        <input readOnly value={field.format ? text.replace("T", " ") : text} />
      ) : choices ? (
        <select {...common}>
          {(!text || !needed) && <option value="" />}
          {choices.map((choice) => (
            <option value={String(choice)}>{plain(choice)}</option>
          ))}
        </select>
      ) : (
        <input
          type={type}
          min={field.minimum}
          max={field.maximum}
          step={field.type === "number" ? "any" : undefined}
          {...common}
        />
      )}
    </Field>
  );
}

const isNumber = (field: FieldSchema) => field.type === "number" || field.type === "integer";

function asText(field: FieldSchema, value?: Json): string {
  return field.format === "datetime-local" ? String(value ?? "").replace(" ", "T") : String(value ?? "");
}

function asValue(field: FieldSchema, text: string): Json {
  if (!text) return null;
  if (field.type === "boolean") return text === "true";
  return isNumber(field) ? Number(text) : field.format ? text.replace("T", " ") : text;
}
