import { ArrowUp, FileText, Paperclip, Square, X } from "lucide-preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ChatRequest, StoredDocument } from "../api/types";
import { useUploads } from "../documents/uploads";
import { useLoad } from "../lib/hooks";
import { useSession } from "../lib/session";
import { Form, IconButton, Meter, Select } from "../ui/controls";
import { Problem } from "../ui/states";
import { t, term } from "../words";

const MODES = ["", "rag_qa", "data_query", "process_init", "text_chat"];
// Safari ends a composition before it reports the Enter that ended it, and marks that Enter with this code.
const INPUT_METHOD = 229;

interface Props {
  busy: boolean;
  disabled: boolean;
  onSend: (request: ChatRequest, files: string[]) => void;
  onStop: () => void;
}

export function Composer({ busy, disabled, onSend, onStop }: Props) {
  const { api } = useSession();
  const [text, setText] = useState("");
  const [mode, setMode] = useState("");
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const agents = useLoad(() => api.get<{ agents: { name: string }[] }>("agents")).value?.agents ?? [];
  const { uploads, add, remove } = useUploads<StoredDocument>("files");
  const isUploading = uploads.some((one) => !one.result && !one.error);
  const canSend = !!text.trim() && !busy && !disabled && !isUploading;

  useEffect(() => void (matchMedia("(pointer: fine)").matches && box.current?.focus()), []);
  useLayoutEffect(() => {
    const { style } = box.current!;
    style.height = "auto";
    style.height = `${box.current!.scrollHeight}px`;
  }, [text]);

  function send() {
    if (!canSend) return;
    const files = uploads.flatMap((one) => one.result ?? []);
    const chosen = mode.startsWith("@") ? { agent: mode.slice(1) } : mode && { business_type: mode };
    onSend(
      { content: text.trim(), attachments: files.map((file) => file.id), ...chosen },
      files.map((file) => file.name),
    );
    setText("");
    uploads.forEach(remove);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === INPUT_METHOD) return;
    event.preventDefault();
    send();
  }

  function take(event: Event, data: DataTransfer | null) {
    // A word processor copies a picture of the text along with the text.
    if (!data?.files.length || (event.type === "paste" && data.getData("text/plain"))) return;
    event.preventDefault();
    add(data.files);
  }

  return (
    <div class="composing" onDragOver={(event) => event.preventDefault()} onDrop={(e) => take(e, e.dataTransfer)}>
      {uploads.map((one) => (
        <Problem error={one.error} />
      ))}
      <Form class="composer" onSubmit={send}>
        {uploads.length > 0 && (
          <div class="row">
            {uploads.map((one) => (
              <span class={`chip ${one.error ? "bad" : ""}`} key={one.id}>
                <FileText size={14} />
                <span>{one.name}</span>
                {!one.result && !one.error && <Meter share={one.sent} label={t("uploading")} />}
                <IconButton icon={X} label={t("detach", { name: one.name })} onClick={() => remove(one)} />
              </span>
            ))}
          </div>
        )}
        <textarea
          ref={box}
          rows={1}
          aria-label={t("message")}
          placeholder={t("messageHint")}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={onKeyDown}
          onPaste={(event) => take(event, event.clipboardData)}
        />
        <div class="row tight">
          <IconButton icon={Paperclip} label={t("attach")} onClick={() => picker.current!.click()} />
          <input
            ref={picker}
            type="file"
            multiple
            hidden
            onChange={({ currentTarget }) => {
              add(currentTarget.files!);
              currentTarget.value = "";
            }}
          />
          <Select
            label={t("mode")}
            value={mode}
            options={[
              ...MODES.map((name) => [name, term("mode", name || "auto")] as const),
              ...agents.map(({ name }) => [`@${name}`, `@${name}`] as const),
            ]}
            onChange={setMode}
          />
          {busy ? (
            <IconButton key="stop" kind="primary" icon={Square} label={t("stop")} onClick={onStop} />
          ) : (
            <IconButton key="send" submit kind="primary" icon={ArrowUp} label={t("send")} disabled={!canSend} />
          )}
        </div>
      </Form>
    </div>
  );
}
