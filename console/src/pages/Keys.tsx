import { Ban, Pencil, Plus } from "lucide-preact";
import { useState } from "preact/hooks";
import { path } from "../api/client";
import type { ApiKey, Person } from "../api/types";
import { saving } from "../documents/conflicts";
import { listIn, moment, plain } from "../lib/format";
import { useLoad } from "../lib/hooks";
import { useSession } from "../lib/session";
import { Confirmed } from "../ui/Confirmed";
import { Badge, Button, Checkbox, CopyButton, IconButton, TextField } from "../ui/controls";
import { Dialog, FormDialog } from "../ui/Dialog";
import { Page, Section } from "../ui/Page";
import { Loaded, Notice } from "../ui/states";
import { Table } from "../ui/tables";
import { t } from "../words";

export function Keys() {
  const { api } = useSession();
  const [open, setOpen] = useState<"new key" | Person>();
  const [secret, setSecret] = useState<string>();
  const loading = useLoad(() =>
    Promise.all([api.get<{ keys: ApiKey[] }>("keys"), api.get<{ users: Person[] }>("users")]),
  );

  const revoke = (key: ApiKey) =>
    !key.revoked_at && (
      <Confirmed
        iconOnly
        icon={Ban}
        verb={t("revoke")}
        subject={`${key.user_id} · …${key.hint}`}
        warning={t("revokeWarning")}
        onConfirm={() => api.delete(path`keys/${key.id}`).then(loading.reload)}
      />
    );
  const standing = (key: ApiKey) => (
    <div class="row">
      {key.revoked_at ? <Badge>{t("revoked")}</Badge> : <Badge tone="good">{t("inUse")}</Badge>}
      {key.service && <Badge tone="info">{t("service")}</Badge>}
    </div>
  );
  const create = (
    <Button kind="primary" icon={Plus} onClick={() => setOpen("new key")}>
      {t("newKey")}
    </Button>
  );
  const dialog = { onClose: () => setOpen(undefined), onSaved: loading.reload };
  return (
    <Page title={t("keys")} about={t("keysAbout")} actions={create}>
      <Loaded of={loading}>
        {([{ keys }, { users }]) => (
          <>
            <Section title={t("people")}>
              <Table
                label={t("people")}
                items={users}
                columns={[
                  [t("user"), (one) => one.user_id, "tight"],
                  [t("roles"), (one) => one.roles.join(", ")],
                  [t("attributes"), (one) => Object.values(one.attributes).map(plain).join(" · "), "minor"],
                  [
                    "",
                    (one) => <IconButton icon={Pencil} label={t("editRoles")} onClick={() => setOpen(one)} />,
                    "number",
                  ],
                ]}
              />
            </Section>
            <Section title={t("apiKeys")}>
              <Table
                label={t("apiKeys")}
                items={keys.toReversed()}
                columns={[
                  [t("user"), (key) => key.user_id, "tight"],
                  [t("key"), (key) => <code>…{key.hint}</code>, "tight"],
                  [t("status"), standing],
                  [t("created"), (key) => moment(key.created_at), "minor"],
                  ["", (key) => <div key={key.id}>{revoke(key)}</div>, "number"],
                ]}
              />
            </Section>
          </>
        )}
      </Loaded>
      {open === "new key" ? <NewKey {...dialog} onSecret={setSecret} /> : open && <Roles {...dialog} person={open} />}
      {secret && (
        <Dialog title={t("newKey")} onClose={() => setSecret(undefined)}>
          <div class="stack">
            <Notice tone="warn">{t("shownOnce")}</Notice>
            <div class="row unbroken">
              <pre class="grow secret">{secret}</pre>
              <CopyButton text={secret} />
            </div>
          </div>
        </Dialog>
      )}
    </Page>
  );
}

interface Editing {
  onClose: () => void;
  onSaved: () => void;
}

function NewKey({ onClose, onSaved, onSecret }: Editing & { onSecret: (key: string) => void }) {
  const { api } = useSession();
  const [user, setUser] = useState("");
  const [roles, setRoles] = useState("");
  const [service, setService] = useState(false);

  async function create() {
    onSecret((await api.post<{ key: string }>("keys", { user_id: user.trim(), roles: listIn(roles), service })).key);
    onSaved();
  }

  return (
    <FormDialog title={t("newKey")} verb={t("create")} onSubmit={create} onClose={onClose}>
      <TextField label={t("user")} hint={t("newUserHint")} required autofocus value={user} onChange={setUser} />
      <TextField label={t("addedRoles")} hint={t("namesHint")} value={roles} onChange={setRoles} />
      <Checkbox label={t("serviceAbout")} checked={service} onChange={setService} />
    </FormDialog>
  );
}

function Roles({ person, onClose, onSaved }: Editing & { person: Person }) {
  const { api } = useSession();
  const [roles, setRoles] = useState(person.roles.join(", "));
  const [seen, setSeen] = useState(person.roles);
  const save = () =>
    saving(api.put(path`users/${person.user_id}`, { roles: listIn(roles), expected_roles: seen }), refresh).then(
      onSaved,
    );

  async function refresh() {
    const { users } = await api.get<{ users: Person[] }>("users");
    const current = users.find((one) => one.user_id === person.user_id)?.roles ?? [];
    setSeen(current);
    setRoles(current.join(", "));
    onSaved();
    return current.join() !== seen.join();
  }

  return (
    <FormDialog title={`${t("editRoles")} · ${person.user_id}`} verb={t("save")} onSubmit={save} onClose={onClose}>
      <TextField label={t("roles")} hint={t("namesHint")} autofocus value={roles} onChange={setRoles} />
    </FormDialog>
  );
}
