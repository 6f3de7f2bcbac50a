import { FileText, Pencil } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Schema, TurnView, Values } from "../api/types";
import { plain } from "../lib/format";
import { Button, Form, IconButton } from "../ui/controls";
import { t } from "../words";
import { isSendKey } from "./Composer";
import type { Shown } from "./conversation";

interface Props {
  message: Shown;
  turn?: TurnView;
  /** Of the form that was open when it was sent. */
  schema?: Schema | null;
  busy: boolean;
  /** Sends other words as a new message, and says whether they went. */
  onResend?: (content: string) => Promise<boolean>;
}

export function Asked({ message, turn, schema, busy, onResend }: Props) {
  const [edited, setEdited] = useState<string>();
  const box = useRef<HTMLTextAreaElement>(null);
  const isEditing = edited !== undefined;
  useLayoutEffect(() => {
    box.current?.focus();
    box.current?.setSelectionRange(edited!.length, edited!.length);
  }, [isEditing]);

  async function resend() {
    if (edited?.trim() && (await onResend?.(edited.trim()))) setEdited(undefined);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (!isSendKey(event)) return;
    event.preventDefault();
    void resend();
  }

  return (
    <div class={`asked ${isEditing ? "editing" : ""}`}>
      {(turn?.attachments.map((file) => file.name) ?? message.files)?.map((name) => (
        <span class="chip">
          <FileText size={14} />
          <span>{name}</span>
        </span>
      ))}
      {isEditing ? (
        <Form label={t("editMessage")} onSubmit={resend}>
          <textarea
            ref={box}
            rows={3}
            aria-label={t("editedWords")}
            value={edited}
            onInput={(event) => setEdited(event.currentTarget.value)}
            onKeyDown={onKeyDown}
          />
          <div class="row end">
            <Button onClick={() => setEdited(undefined)}>{t("cancel")}</Button>
            <Button submit kind="primary" disabled={busy || !onResend || !edited.trim()}>
              {t("resend")}
            </Button>
          </div>
        </Form>
      ) : (
        <div class="bubble">
          {onResend && <IconButton icon={Pencil} label={t("editMessage")} onClick={() => setEdited(message.content)} />}
          <p>{inWords(message.content, turn?.repeatable ? null : schema)}</p>
        </div>
      )}
    </div>
  );
}

/** A press of a form's button is stored as its action, or as the JSON of its edits. */
function inWords(content: string, schema?: Schema | null): string {
  if (content === "confirm" || content === "cancel") return t(content);
  if (!schema || !content.startsWith("{")) return content;
  try {
    return Object.entries(JSON.parse(content) as Values)
      .map(([name, value]) => `${schema.properties?.[name]?.title ?? name}: ${plain(value)}`)
      .join("\n");
  } catch {
    return content;
  }
}
