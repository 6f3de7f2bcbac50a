import { Eraser, ShieldQuestion } from "lucide-preact";
import type { Pause, Values } from "../api/types";
import { href } from "../lib/route";
import { Badge, Button, Status } from "../ui/controls";
import { Markdown } from "../ui/Markdown";
import { Notice, Problem } from "../ui/states";
import { Code, RecordCard } from "../ui/tables";
import { t } from "../words";
import type { Acting } from "./Answer";
import { ignoreSecondClick, useOutcome } from "./outcome";

/** What an agent or a workflow waits for. A question in words is answered in words, and needs no card. */
export function PauseCard({ reply, pause, busy, onSend }: Acting & { pause: Pause }) {
  const { later, state } = useOutcome(reply, true, busy);
  if (pause.kind === "in_doubt" && !later) return <a href={href("reviews")}>{t("settleDoubt")}</a>;
  if (pause.kind !== "approval") return null;
  const title = t(pause.question?.erase ? "eraseForGood" : "approvalNeeded");
  const Icon = pause.question?.erase ? Eraser : ShieldQuestion;
  return (
    <section class="card stack" aria-label={title} onClickCapture={ignoreSecondClick}>
      <div class="row spread">
        <h3>
          <Icon size={17} /> {title}
        </h3>
        {later ? (
          <Status of={later.status} />
        ) : state === "unreachable" ? (
          <Badge tone="warn">{t("formInDoubt")}</Badge>
        ) : (
          pause.role && <Badge tone="warn">{t("waitsFor", { role: pause.role })}</Badge>
        )}
      </div>
      {pause.question?.tool && <Proposal pause={pause} />}
      {typeof later?.output === "string" && <Markdown text={later.output} />}
      <Problem error={later?.error?.message} />
      {!!later?.pauses.length && <a href={href("approvals")}>{t("approvals")}</a>}
      {!later && (
        // A reply's run is the reader's own, so a pause for a role is for someone else to approve.
        <Decision
          pause={pause}
          mayApprove={!pause.role}
          busy={busy}
          onDecide={(approved) => onSend({ action: approved ? "confirm" : "cancel", pause_id: pause.id })}
        />
      )}
    </section>
  );
}

interface DecisionProps {
  pause: Pause;
  mayApprove: boolean;
  busy: boolean;
  onDecide: (approved: boolean) => void;
}

/** A question that has been erased or withdrawn is only a marker, and cannot be approved unseen. */
export function Decision({ pause: { question }, mayApprove, busy, onDecide }: DecisionProps) {
  const erases = !!question?.erase;
  return (
    <div class="row">
      {mayApprove && !(typeof question === "string" && /^\[(erased|withdrawn)\]$/.test(question)) && (
        <Button kind={erases ? "danger" : "primary"} disabled={busy} onClick={() => onDecide(true)}>
          {t(erases ? "confirm" : "approve")}
        </Button>
      )}
      <Button disabled={busy} onClick={() => onDecide(false)}>
        {t(erases ? "cancel" : "decline")}
      </Button>
    </div>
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
