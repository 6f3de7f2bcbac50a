import { Download, FileQuestion, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { path } from "../api/client";
import type { StoredDocument, Version } from "../api/types";
import { routeOf, type Address } from "../documents/address";
import { Blocks } from "../documents/Blocks";
import { saving } from "../documents/conflicts";
import { Passages } from "../documents/Passages";
import { listIn, moment } from "../lib/format";
import { useAction, useLoad, usePolling } from "../lib/hooks";
import { go, href } from "../lib/route";
import { useSession } from "../lib/session";
import { Confirmed } from "../ui/Confirmed";
import { Badge, Button, Checkbox, Form, IconButton, Segments, Status, TextField } from "../ui/controls";
import { Page } from "../ui/Page";
import { Empty, Loaded, Notice, Problem } from "../ui/states";
import { Table } from "../ui/tables";
import { t } from "../words";
import { DocumentStatus, isBusy, readBase } from "./Base";

type Tab = "contents" | "versions" | "permissions";

const addressOf = (document: StoredDocument, version = document.active_version ?? document.version): Address => ({
  kb: document.kb,
  document: document.name,
  document_id: document.id,
  version,
});

export function DocumentPage({ kb, name }: { kb: string; name: string }) {
  const { api } = useSession();
  const [tab, setTab] = useState<Tab>("contents");
  const loading = useLoad(() => readBase(api, kb));
  const document = loading.value?.documents.find((one) => one.name === name);
  const writable = !!loading.value?.base?.writable;
  usePolling(loading, document && isBusy(document));

  const remove = document && writable && (
    <Confirmed
      icon={Trash2}
      verb={t("delete")}
      subject={name}
      warning={t("deleteDocumentWarning")}
      onConfirm={() => api.delete(path`knowledge/${kb}/documents/${name}`).then(() => go("knowledge", kb))}
    />
  );
  const tabs: Tab[] = writable ? ["contents", "versions", "permissions"] : ["contents", "versions"];
  return (
    <Page
      title={name}
      about={document && <DocumentStatus document={document} />}
      back={[kb, href("knowledge", kb)]}
      actions={remove}
    >
      <Loaded of={loading}>
        {() =>
          document ? (
            <>
              <Segments label={t("view")} value={tab} options={tabs.map((one) => [one, t(one)])} onChange={setTab} />
              {tab === "versions" && <Versions document={document} writable={writable} onChange={loading.reload} />}
              {tab === "permissions" && <Permissions document={document} onChange={loading.reload} />}
              <div hidden={tab !== "contents"}>
                {writable ? (
                  <Blocks key={document.active_version} address={addressOf(document)} />
                ) : (
                  <div class="card">
                    <Passages address={addressOf(document)} />
                  </div>
                )}
              </div>
            </>
          ) : (
            <Empty icon={FileQuestion} title={t("noSuchDocument")} />
          )
        }
      </Loaded>
    </Page>
  );
}

interface Changing {
  document: StoredDocument;
  onChange: () => void;
}

function Versions({ document, writable, onChange }: Changing & { writable: boolean }) {
  const { api, me } = useSession();
  const { kb, name } = document;
  const action = useAction();
  const loading = useLoad(() => api.get<{ versions: Version[] }>(path`knowledge/${kb}/versions/${name}`));

  const button = (word: "approve" | "reject" | "restore", { version }: Version) => (
    <Button
      disabled={action.busy}
      onClick={() =>
        action.run(async () => {
          await api.post(path`knowledge/${kb}/activate`, { name, version, approved: word !== "reject" });
          loading.reload();
          onChange();
        })
      }
    >
      {t(word)}
    </Button>
  );
  const awaitsOthers = (one: Version) => one.state === "pending" && one.created_by === me.user_id;
  const choices = (one: Version) => (
    <div class="row end unbroken">
      {one.state === "pending" && [!awaitsOthers(one) && button("approve", one), button("reject", one)]}
      {one.state === "published" && !one.active && writable && button("restore", one)}
      <IconButton
        icon={Download}
        label={t("download")}
        onClick={() => action.run(() => api.download(routeOf(addressOf(document, one.version), "documents"), name))}
      />
    </div>
  );
  return (
    <>
      <Problem error={action.error} />
      {loading.value?.versions.filter(awaitsOthers).map(({ version }) => (
        <Notice>{t("ownUpload", { version })}</Notice>
      ))}
      <Loaded of={loading}>
        {({ versions }) => (
          <Table
            label={t("versions")}
            items={versions.toReversed()}
            columns={[
              [t("version"), (one) => one.version],
              [
                t("status"),
                (one) => (one.active ? <Badge tone="good">{t("inUse")}</Badge> : <Status of={one.state} />),
              ],
              [t("addedBy"), (one) => one.created_by, "minor"],
              [t("when"), (one) => moment(one.created_at), "minor"],
              [t("passages"), (one) => one.chunks, "number"],
              ["", choices],
            ]}
          />
        )}
      </Loaded>
    </>
  );
}

/** The revision stays with the values that it came with, however often the page is reloaded behind the form. */
const termsOf = ({ roles, users, enabled, pinned, revision }: StoredDocument) => ({
  roles: roles.join(", "),
  users: users.join(", "),
  enabled,
  pinned,
  revision,
});

function Permissions({ document, onChange }: Changing) {
  const { api } = useSession();
  const { kb, name } = document;
  const [terms, setTerms] = useState(termsOf(document));
  const [saved, setSaved] = useState<typeof terms>();
  const action = useAction();
  const set = (changes: Partial<typeof terms>) => setTerms({ ...terms, ...changes });

  async function save() {
    const readers = { roles: listIn(terms.roles), users: listIn(terms.users) };
    const patch = api.patch<StoredDocument>(path`knowledge/${kb}/documents/${name}`, { ...terms, ...readers });
    await saving(patch, refresh);
    const stored = termsOf(await patch);
    setTerms(stored);
    setSaved(stored);
    onChange();
  }

  async function refresh() {
    const current = (await readBase(api, kb)).documents.find((one) => one.name === name);
    if (current?.revision === terms.revision) return false;
    if (current) setTerms(termsOf(current));
    onChange();
    return true;
  }

  return (
    <Form class="card stack slim" onSubmit={() => action.run(save)}>
      <p>{t("permissionsAbout")}</p>
      <TextField
        label={t("readerRoles")}
        hint={t("namesHint")}
        value={terms.roles}
        onChange={(roles) => set({ roles })}
      />
      <TextField
        label={t("readerUsers")}
        hint={t("namesHint")}
        value={terms.users}
        onChange={(users) => set({ users })}
      />
      <Checkbox label={t("enabled")} checked={terms.enabled} onChange={(enabled) => set({ enabled })} />
      <Checkbox label={t("pinnedAbout")} checked={terms.pinned} onChange={(pinned) => set({ pinned })} />
      <Problem error={action.error} />
      <div class="row">
        <Button submit kind="primary" disabled={action.busy}>
          {t("save")}
        </Button>
        <small role="status">{saved === terms && t("saved")}</small>
      </div>
    </Form>
  );
}
