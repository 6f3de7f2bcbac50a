import { ShieldQuestion } from "lucide-preact";
import type { Pause, Values } from "../api/types";
import { href } from "../lib/route";
import { useSession } from "../lib/session";
import { Badge, Button, Status } from "../ui/controls";
import { Markdown } from "../ui/Markdown";
import { Notice } from "../ui/states";
import { Code, RecordCard } from "../ui/tables";
import { t } from "../words";
import type { Acting } from "./Answer";
import { useMovedOn } from "./outcome";

/** What an agent or a workflow waits for. A question in words is answered in words, and needs no card. */
export function PauseCard({ reply, pause, busy, onSend }: Acting & { pause: Pause }) {
  const { me } = useSession();
  const later = useMovedOn(reply, true);
  if (pause.kind === "in_doubt" && !later) return <a href={href("reviews")}>{t("settleDoubt")}</a>;
  if (pause.kind !== "approval") return null;
  const isMine = !pause.role || me.roles.includes(pause.role);
  const answer = (action: "confirm" | "cancel") => onSend({ action, pause_id: pause.id });
  return (
    <section class="card stack" aria-label={t("approvalNeeded")}>
      <div class="row spread">
        <h3>
          <ShieldQuestion size={17} /> {t("approvalNeeded")}
        </h3>
        {later ? (
          <Status of={later.status} />
        ) : (
          !isMine && <Badge tone="warn">{t("waitsFor", { role: pause.role! })}</Badge>
        )}
      </div>
      {pause.question?.tool && <Proposal pause={pause} />}
      {typeof later?.output === "string" && <Markdown text={later.output} />}
      {!!later?.pauses.length && <a href={href("approvals")}>{t("approvals")}</a>}
      {!later && isMine && (
        <div class="row">
          <Button kind="primary" disabled={busy} onClick={() => answer("confirm")}>
            {t("approve")}
          </Button>
          <Button disabled={busy} onClick={() => answer("cancel")}>
            {t("decline")}
          </Button>
        </div>
      )}
    </section>
  );
}

/** Exactly what would be done if the pause were approved. */
export function Proposal({ pause: { question } }: { pause: Pause }) {
  if (question?.form_data) return <RecordCard values={question.form_data} schema={question.form_schema} />;
  if (!question?.tool)
    return question?.message ? <Markdown text={question.message} /> : <Code value={question as Values} />;
  return (
    <>
      <p>
        {t("tool")} <code>{question.tool}</code>
      </p>
      <RecordCard values={(question.arguments ?? {}) as Values} />
      {question.because === "untrusted_content" && <Notice tone="warn">{t("afterUntrusted")}</Notice>}
    </>
  );
}
