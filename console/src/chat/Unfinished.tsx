/** What stands where a reply would: one that is being written, or was stopped, failed or is gone. */

import type { TurnView } from "../api/types";
import { Button } from "../ui/controls";
import { Markdown } from "../ui/Markdown";
import { Notice, Spinner } from "../ui/states";
import { t, term } from "../words";
import type { Ending, Turn } from "./conversation";
import { Feedback } from "./Feedback";
import { StepList, Steps } from "./Steps";

export function UnderWay({ turn: { steps, draft, status, stopping } }: { turn: Turn }) {
  const now = status === "step" && !stopping ? steps.at(-1) : undefined;
  return (
    <div class="answer unfinished">
      <StepList steps={now ? steps.slice(0, -1) : steps} />
      <Markdown text={draft} drafts />
      <Spinner label={now?.text ?? term("progress", stopping ? "stopping" : status)} />
    </div>
  );
}

export function Unanswered({ turn, busy, onAgain }: { turn: TurnView; busy: boolean; onAgain?: () => void }) {
  const { unfinished } = turn;
  if (!unfinished) return <small>{t("replyGone")}</small>;
  if (unfinished.stale_pause) return <Notice tone="warn">{t("changedElsewhere")}</Notice>;
  return (
    <div class="answer unfinished">
      <Steps steps={unfinished.steps} />
      <Markdown text={unfinished.text} drafts />
      {unfinished.error ? (
        <Notice tone="bad">{unfinished.error}</Notice>
      ) : (
        <small>{t(turn.repeatable ? "stopped" : "stoppedLate")}</small>
      )}
      <Feedback runId={turn.run_id} text={unfinished.text} turn={turn} busy={busy} onAgain={onAgain} />
    </div>
  );
}

export function Ended({ ending: { tone, message, retry } }: { ending: Ending }) {
  return (
    <div class="answer unfinished">
      <Notice tone={tone}>
        {message}{" "}
        {retry && (
          <Button kind="quiet" onClick={retry}>
            {t("retry")}
          </Button>
        )}
      </Notice>
    </div>
  );
}
