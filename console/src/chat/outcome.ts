import { path } from "../api/client";
import type { Reply, Run } from "../api/types";
import { useLoad, usePolling } from "../lib/hooks";
import { useSession } from "../lib/session";

const WHILE_OTHERS_DECIDE = 15;

/**
 * A reply shows its pause as it was. This gives the run if the pause has been answered since, as by an approver.
 */
export function useMovedOn(reply: Reply, isCurrent: boolean): Run | undefined {
  const { api } = useSession();
  const id = isCurrent && reply.pause && reply.agent_run_id;
  const loading = useLoad(async () => (id ? api.get<Run>(path`runs/${id}`) : null), [id]);
  const run = loading.value;
  const isOpen = run?.pauses.some((pause) => pause.id === reply.pause?.id);
  usePolling(loading, run?.status === "running" || (isOpen && !!reply.pause?.role), WHILE_OTHERS_DECIDE);
  return run && !isOpen ? run : undefined;
}
