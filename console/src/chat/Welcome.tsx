import { PlugZap } from "lucide-preact";
import { nameOf } from "../lib/format";
import { preferences } from "../lib/preferences";
import { useSession } from "../lib/session";
import { t } from "../words";

const CONNECTING = `export MISHU_LLM_BASE_URL=http://localhost:11434/v1
export MISHU_LLM_MODEL=qwen3
export MISHU_LLM_API_KEY=KEY
mishu demo`;

export function Welcome({ onAsk }: { onAsk: (content: string) => void }) {
  const { me, demo } = useSession();
  const examples = demo?.people.find((one) => one.user_id === me.user_id)?.examples[preferences.language];
  return (
    <div class="welcome">
      <h1>{t("hello", { name: nameOf(me) })}</h1>
      <p class="muted">{t("welcome")}</p>
      {examples && (
        <div class="examples" role="group" aria-label={t("examples")}>
          {examples.map((example) => (
            <button type="button" onClick={() => onAsk(example)}>
              {example}
            </button>
          ))}
        </div>
      )}
      {demo && <small>{t("demoAbout")}</small>}
      {demo && !demo.model && (
        <details class="connecting">
          <summary>
            <PlugZap size={16} />
            <span>
              {t("noModel")} <u>{t("howToConnect")}</u>
            </span>
          </summary>
          <p>{t("connecting")}</p>
          <pre>{CONNECTING}</pre>
        </details>
      )}
    </div>
  );
}
