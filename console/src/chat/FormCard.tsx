/** A form, drawn from its JSON Schema. What is submitted is always what is on the screen. */

import { ClipboardPen } from "lucide-preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { FieldSchema, Json, Pause, Question } from "../api/types";
import { plain } from "../lib/format";
import { Badge, Button, Field, Form, Status, type Tone } from "../ui/controls";
import { Markdown } from "../ui/Markdown";
import { Notice, Problem } from "../ui/states";
import { RecordCard } from "../ui/tables";
import { t, type Word } from "../words";
import type { Acting } from "./Answer";
import { wordsBeside } from "./beside";
import { editsOf, isNumber, textsOf, type Typed } from "./edits";
import { ignoreSecondClick, useOutcome } from "./outcome";

export function FormCard({ reply, isCurrent, busy, edits, onSend }: Acting) {
  const { form_schema: schema } = reply;
  const [, redraw] = useState({});
  const { later, state } = useOutcome(reply, isCurrent, busy);
  // The form may have been edited or submitted elsewhere, or opened again by an approver who turned it down.
  const pause = later ? later.pauses[0] : reply.pause;
  const open = isCurrent && pause?.kind === "form" && pause.question?.form_schema ? pause : undefined;
  const runId = reply.agent_run_id!;
  useLayoutEffect(() => {
    if (!open) return;
    edits.open.set(runId, open);
    return () => void (edits.open.get(runId) === open && edits.open.delete(runId));
  }, [open]);
  const ended = later?.details as { form?: Question; receipt?: Json } | null | undefined;
  const values = (later && (ended?.form ?? pause?.question)?.form_data) || reply.form_data || {};
  const problems = (later ? pause?.question?.problems : reply.problems) ?? [];
  const beside = (text = "") => wordsBeside(text, [{ form_data: values, form_schema: schema, problems }]);
  const record = (
    <>
      <RecordCard values={values} schema={schema} />
      <Problems of={problems} />
    </>
  );
  if (!isCurrent) {
    return (
      <details>
        <summary>{t("earlierForm", { title: schema!.title ?? "" })}</summary>
        {record}
      </details>
    );
  }

  function badge() {
    if (later && !pause && !ended?.form) return <Status of={later.status} />;
    if (pause && state === "checking") return null;
    const isEdited = open && Object.keys(editsOf(open, edits.of(runId))).length > 0;
    const [word, tone] = standing(pause, later ? ended?.receipt : reply.receipt, state === "unreachable", !!isEdited);
    return <Badge tone={tone}>{t(word)}</Badge>;
  }

  function type(name: string, text: string) {
    edits.set(runId, { ...edits.of(runId), [name]: text });
    redraw({});
  }

  return (
    <section class="card stack" aria-label={schema!.title} onClickCapture={ignoreSecondClick}>
      <div class="row spread">
        <h3>
          <ClipboardPen size={17} /> {schema!.title}
        </h3>
        {badge()}
      </div>
      {later && open && <Markdown text={beside(open.question?.message)} />}
      {open ? <Editor pause={open} typed={edits.of(runId)} busy={busy} onType={type} onSend={onSend} /> : record}
      {typeof later?.output === "string" && <Markdown text={beside(later.output)} />}
      <Problem error={later?.error?.message} />
      {pause?.kind === "approval" && (
        <div class="row">
          <Button disabled={busy} onClick={() => onSend({ action: "cancel", pause_id: pause.id })}>
            {t("withdraw")}
          </Button>
        </div>
      )}
    </section>
  );
}

function Problems({ of }: { of: string[] }) {
  return (
    <>
      {of.map((problem) => (
        <Notice tone="warn">{problem}</Notice>
      ))}
    </>
  );
}

function standing(
  pause: Pause | null | undefined,
  receipt: Json | undefined,
  inDoubt: boolean,
  isEdited: boolean,
): [Word, Tone?] {
  if (!pause) return receipt == null ? ["formClosed"] : ["formSubmitted", "good"];
  if (inDoubt || pause.kind === "in_doubt") return ["formInDoubt", "warn"];
  if (pause.kind !== "form") return ["formAwaits", "warn"];
  if (isEdited) return ["formUnsaved", "warn"];
  return pause.question?.is_complete ? ["formReady", "info"] : ["formIncomplete", "warn"];
}

interface EditorProps extends Pick<Acting, "busy" | "onSend"> {
  pause: Pause;
  typed: Typed;
  onType: (name: string, text: string) => void;
}

/** Its fields are locked during a turn, which may be filing them. */
function Editor({ pause, typed, busy, onType, onSend }: EditorProps) {
  const { form_schema: schema, is_complete, problems = [] } = pause.question!;
  const [texts, edits] = [textsOf(pause, typed), editsOf(pause, typed)];
  const isEdited = Object.keys(edits).length > 0;

  return (
    <Form onSubmit={() => isEdited && onSend({ form_data: edits, pause_id: pause.id })}>
      <fieldset class="fields" disabled={busy}>
        {Object.entries(schema?.properties ?? {}).map(([name, field]) => (
          <Input
            name={name}
            field={field}
            needed={!!schema?.required?.includes(name)}
            isRefused={problems.some((problem) => problem.startsWith(`${field.title}:`)) && !(name in edits)}
            text={texts[name]!}
            onChange={(text) => onType(name, text)}
          />
        ))}
      </fieldset>
      <Problems of={problems} />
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
  isRefused: boolean;
  text: string;
  onChange: (text: string) => void;
}

function Input({ name, field, needed, isRefused, text, onChange }: InputProps) {
  const common = {
    value: text,
    "aria-required": needed,
    "aria-invalid": isRefused || (needed && !text),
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
