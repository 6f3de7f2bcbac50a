import { Check, CircleAlert, Minus } from "lucide-preact";
import type { Step } from "../api/types";
import { t } from "../words";

/** What is being done for a reply. The stream says when a step begins, and only the reply says how it went. */
export function StepList({ steps }: { steps: Step[] }) {
  if (!steps.length) return null;
  return (
    <ol class="steps" aria-label={t("steps")}>
      {steps.map(({ text, ok }) => (
        <li class={ok === false ? "failed" : undefined}>
          {ok ? <Check size={14} /> : ok === false ? <CircleAlert size={14} /> : <Minus size={14} />}
          <span>{ok === false ? t("stepFailed", { text }) : text}</span>
        </li>
      ))}
    </ol>
  );
}

/** Folded, unless they are all that the reply has to show. */
export function Steps({ steps, open }: { steps: Step[]; open?: boolean }) {
  if (!steps.length) return null;
  const failed = steps.filter((step) => step.ok === false).length;
  return (
    <details open={open}>
      <summary>{t(failed ? "stepsWithFailures" : "stepsTaken", { n: steps.length, failed })}</summary>
      <StepList steps={steps} />
    </details>
  );
}
