import { useState } from "preact/hooks";
import { useAction } from "../lib/hooks";
import { Button, Checkbox, Field, Form } from "../ui/controls";
import { useTitle } from "../ui/Page";
import { Problem } from "../ui/states";
import { t } from "../words";
import { Brand, Switches } from "./parts";

export function SignIn({ error, onKey }: { error?: string; onKey: (key: string, stay: boolean) => Promise<void> }) {
  const [key, setKey] = useState("");
  const [stay, setStay] = useState(false);
  const action = useAction();
  useTitle(t("signIn"));

  async function submit() {
    const token = key.trim().replace(/^Bearer\s+/i, "");
    if (!/^[!-~]+$/.test(token)) throw new Error(t("notAKey"));
    await onKey(token, stay);
  }

  return (
    <main class="centred">
      <Form class="card stack sign-in" onSubmit={() => action.run(submit)}>
        <div class="row spread">
          <Brand />
          <Switches />
        </div>
        <h1>{t("signIn")}</h1>
        <Field label={t("keyOrToken")}>
          <input
            type="password"
            autocomplete="current-password"
            required
            autofocus
            value={key}
            onInput={(event) => setKey(event.currentTarget.value)}
          />
        </Field>
        <Checkbox label={t("staySignedIn")} checked={stay} onChange={setStay} />
        <Problem error={action.error ?? error} />
        <Button submit kind="primary" disabled={action.busy}>
          {t("signIn")}
        </Button>
        <small>{t("whereKeysComeFrom")}</small>
        <pre>mishu keys create --user NAME</pre>
      </Form>
    </main>
  );
}
