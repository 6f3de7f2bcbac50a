import { Brain, Download, Eraser, FileText, Pencil, Plus } from "lucide-preact";
import { useState } from "preact/hooks";
import { path, save } from "../api/client";
import type { Fact, StoredDocument } from "../api/types";
import { dropDrafts } from "../lib/drafts";
import { day } from "../lib/format";
import { useAction, useLoad, usePolling } from "../lib/hooks";
import { href } from "../lib/route";
import { useSession } from "../lib/session";
import { Confirmed } from "../ui/Confirmed";
import { Badge, Button, IconButton, Segments, Status, TextField } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { Page, Section } from "../ui/Page";
import { Empty, Loaded, Notice, Problem, Spinner } from "../ui/states";
import { t, term } from "../words";

const holds = (fact: Fact) => fact.status === "active" || fact.status === "conflicted";

export function Memory() {
  const { api, refresh } = useSession();
  const [current, setCurrent] = useState(true);
  const [adding, setAdding] = useState(false);
  const action = useAction();
  const loading = useLoad(async () => {
    // First, so that the facts are all there once nothing is said to be pending.
    const extraction = await api.get<{ pending: number; failed: number }>("memory/extraction");
    const [{ facts }, { files }] = await Promise.all([
      api.get<{ facts: Fact[] }>("memory/facts"),
      api.get<{ files: StoredDocument[] }>("files"),
    ]);
    return { facts: facts.reverse(), files, ...extraction };
  });
  usePolling(loading, !!loading.value?.pending, 3);

  const change = (route: string, body?: object) => api.post(`memory/${route}`, body).then(loading.reload);
  const erase = (what: object) => change("erase", what).then(refresh);

  async function exportAll() {
    const { files } = await api.get<{ files: Record<string, string> }>("memory/export");
    const text = Object.entries(files).map(([name, text]) => `<!-- ${name} -->\n${text}`);
    save(new Blob([text.join("\n")], { type: "text/markdown" }), "memory.md");
  }

  const actions = (
    <>
      <Button icon={Plus} onClick={() => setAdding(true)}>
        {t("addMemory")}
      </Button>
      <Button icon={Download} onClick={() => action.run(exportAll)}>
        {t("export")}
      </Button>
      <Confirmed
        icon={Eraser}
        verb={t("eraseAll")}
        warning={t("eraseAllWarning")}
        onConfirm={() => erase({ all: true }).then(dropDrafts)}
      />
    </>
  );
  return (
    <Page narrow title={t("memoryTitle")} about={t("memoryAbout")}>
      <div class="row spread">
        <Segments
          label={t("view")}
          value={current}
          options={[true, false].map((one) => [one, t(one ? "currentMemories" : "pastMemories")])}
          onChange={setCurrent}
        />
        <div class="row">{actions}</div>
      </div>
      <Problem error={action.error} />
      <Loaded of={loading}>
        {({ facts, files, pending, failed }) => (
          <>
            {pending > 0 && <Spinner label={t("extracting")} />}
            {failed > 0 && (
              <Notice tone="warn">
                {t("extractionFailed", { n: failed })}{" "}
                <Button kind="quiet" onClick={() => action.run(() => change("extraction"))}>
                  {t("retry")}
                </Button>
              </Notice>
            )}
            <div class="stack">
              {facts.map(
                (fact) =>
                  holds(fact) === current && <FactCard key={fact.id} fact={fact} all={facts} {...{ change, erase }} />,
              )}
              {!facts.some((fact) => holds(fact) === current) && (
                <Empty icon={Brain} title={t(current ? "noMemories" : "noPastMemories")}>
                  {current && t("noMemoriesHint")}
                </Empty>
              )}
            </div>
            {files.length > 0 && <Files files={files} erase={erase} />}
          </>
        )}
      </Loaded>
      {adding && (
        <Statement
          title={t("addMemory")}
          onSave={(text) => change("facts", { text })}
          onClose={() => setAdding(false)}
        />
      )}
    </Page>
  );
}

interface Changing {
  change: (route: string, body?: object) => Promise<void>;
  erase: (what: object) => Promise<void>;
}

function FactCard({ fact, all, change, erase }: Changing & { fact: Fact; all: Fact[] }) {
  const [correcting, setCorrecting] = useState(false);
  const action = useAction();
  const named = (id: string | null) => all.find((one) => one.id === id);
  const earlier: Fact[] = [];
  for (let one = named(fact.replaces); one && !earlier.includes(one); one = named(one.replaces)) earlier.push(one);

  return (
    <article class="card stack fact">
      <div class="row spread top">
        <p class="statement">{fact.text}</p>
        <div class="row tight">
          {holds(fact) && <IconButton icon={Pencil} label={t("correct")} onClick={() => setCorrecting(true)} />}
          <Confirmed
            iconOnly
            icon={Eraser}
            verb={t("erase")}
            subject={fact.text}
            warning={t("eraseWarning")}
            onConfirm={() => erase({ id: fact.id })}
          />
        </div>
      </div>
      <div class="row">
        <Badge>{term("factKind", fact.kind)}</Badge>
        {fact.status !== "active" && <Status of={fact.status} />}
        {fact.group && <Badge tone="info">{t("sharedWith", { role: fact.group })}</Badge>}
        <small>
          {term("origin", fact.origin)} · {day(fact.at)}
          {fact.until && ` – ${day(fact.until)}`}
        </small>
      </div>
      {fact.status === "conflicted" && (
        <Notice tone="warn">
          {t("conflictsWith", { text: fact.conflicts_with.map((id) => named(id)?.text).join(" / ") })}{" "}
          <Button kind="quiet" onClick={() => action.run(() => change(path`facts/${fact.id}/confirm`))}>
            {t("thisOneHolds")}
          </Button>
        </Notice>
      )}
      {fact.sources.map((source) => (
        <blockquote>
          {t("youSaid", { words: source.quote })} <a href={href("chat", source.session_id)}>{day(source.said_at)}</a>
        </blockquote>
      ))}
      {earlier.length > 0 && (
        <details>
          <summary>{t("earlierVersions", { n: earlier.length })}</summary>
          {earlier.map((one) => (
            <p>
              <s>{one.text}</s> <small>{day(one.at)}</small>
            </p>
          ))}
        </details>
      )}
      <Problem error={action.error} />
      {correcting && (
        <Statement
          title={t("correct")}
          old={fact.text}
          onSave={(text) => change(path`facts/${fact.id}/correct`, { text })}
          onClose={() => setCorrecting(false)}
        />
      )}
    </article>
  );
}

function Statement(props: {
  title: string;
  old?: string;
  onSave: (text: string) => Promise<void>;
  onClose: () => void;
}) {
  const [text, setText] = useState(props.old ?? "");
  return (
    <FormDialog title={props.title} verb={t("save")} onSubmit={() => props.onSave(text)} onClose={props.onClose}>
      <TextField label={t("whatIsTrue")} lines={3} required autofocus value={text} onChange={setText} />
      {props.old && <small>{t("correctionKeeps")}</small>}
    </FormDialog>
  );
}

function Files({ files, erase }: Pick<Changing, "erase"> & { files: StoredDocument[] }) {
  const { api } = useSession();
  const action = useAction();
  return (
    <Section title={t("yourFiles")}>
      <Problem error={action.error} />
      {files.map(({ id, name, updated_at }) => (
        <div class="card line" key={id}>
          <FileText size={16} />
          <span class="grow">{name}</span>
          <small>{day(updated_at)}</small>
          <IconButton
            icon={Download}
            label={t("download")}
            onClick={() => action.run(() => api.download(path`files/${id}`, name))}
          />
          <Confirmed
            iconOnly
            icon={Eraser}
            verb={t("erase")}
            subject={name}
            warning={t("eraseWarning")}
            onConfirm={() => erase({ id })}
          />
        </div>
      ))}
    </Section>
  );
}
