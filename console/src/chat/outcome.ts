import { useEffect, useRef } from "preact/hooks";
import { ApiError, path } from "../api/client";
import type { Reply, Run } from "../api/types";
import { useLoad, usePolling } from "../lib/hooks";
import { useSession } from "../lib/session";

const WHILE_OTHERS_DECIDE = 15;
const WHILE_IN_DOUBT = 1.5;

interface Outcome {
  /** The run, if the reply's pause has been answered since, as by an approver or by a turn whose reply was lost. */
  later?: Run;
  /** Until it is `known`, the reply's own pause may be out of date, and must not be shown as the state of things. */
  state: "known" | "checking" | "unreachable";
}

/** A reply shows its pause as it was. This asks what has become of it, again after each turn. */
export function useOutcome(reply: Reply, isCurrent: boolean, busy: boolean): Outcome {
  const { api } = useSession();
  const id = isCurrent && reply.pause && reply.agent_run_id;
  const held = useRef<{ busy: boolean; round: number; run?: Run }>({ busy, round: 0 }).current;
  if (held.busy && !busy) held.round++;
  held.busy = busy;
  const loading = useLoad(async () => {
    const round = held.round;
    try {
      if (id) held.run = await api.get<Run>(path`runs/${id}`);
      return { round };
    } catch (error) {
      return { round, failure: error as ApiError };
    }
  }, [id]);
  useEffect(() => void (id && held.round && loading.reload()), [held.round]);
  const [run, failure] = [id ? held.run : undefined, loading.value?.failure];
  const isOpen = run?.pauses.some((pause) => pause.id === reply.pause?.id);
  const isInDoubt = run?.status === "running" || (!!failure && failure.status !== 404);
  const waitsForOthers = run?.pauses.some((pause) => pause.role);
  usePolling(loading, isInDoubt || waitsForOthers, isInDoubt ? WHILE_IN_DOUBT : WHILE_OTHERS_DECIDE);
  const isChecking = id && (busy || loading.value?.round !== held.round);
  return {
    later: run && !isOpen ? run : undefined,
    state: isChecking ? "checking" : failure ? "unreachable" : "known",
  };
}

/** The second half of a double click lands on whatever has taken the first one's place, which nobody has read. */
export function ignoreSecondClick(event: MouseEvent): void {
  if (event.detail < 2 || !(event.target as Element).closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}
