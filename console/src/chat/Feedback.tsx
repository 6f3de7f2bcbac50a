import { Flag, ThumbsDown, ThumbsUp, Waypoints } from "lucide-preact";
import { useState } from "preact/hooks";
import { path } from "../api/client";
import type { Reply } from "../api/types";
import { useAction } from "../lib/hooks";
import { go } from "../lib/route";
import { useSession } from "../lib/session";
import { CopyButton, IconButton, TextField } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { Problem } from "../ui/states";
import { t } from "../words";

type Rating = "up" | "down";

export function Feedback({ reply }: { reply: Reply }) {
  const { api, refresh } = useSession();
  const [rating, setRating] = useState<Rating>();
  const [review, setReview] = useState<"writing" | "sent">();
  const [correction, setCorrection] = useState("");
  const action = useAction();
  const noModel = reply.notices.find((notice) => notice.type === "no_model");
  // A reviewer's answer, or a workflow's news, is no turn of the conversation, and cannot be rated.
  const isTurn = reply.routes.length > 0;

  async function rate(rating: Rating, more?: object) {
    await api.post(path`runs/${reply.run_id}/feedback`, { rating, ...more });
    setRating(rating);
  }

  async function sendForReview() {
    await rate("down", { review: true, correction: correction.trim() || undefined });
    setReview("sent");
    refresh();
  }

  const thumb = (value: Rating) => ({ "aria-pressed": rating === value, onClick: () => action.run(() => rate(value)) });
  return (
    <>
      <div class="row tight actions">
        <CopyButton text={reply.answer} />
        {isTurn && <IconButton icon={ThumbsUp} label={t("helpful")} {...thumb("up")} />}
        {isTurn && <IconButton icon={ThumbsDown} label={t("unhelpful")} {...thumb("down")} />}
        {isTurn && review !== "sent" && (
          <IconButton icon={Flag} label={t("sendForReview")} onClick={() => setReview("writing")} />
        )}
        <IconButton icon={Waypoints} label={t("showTrace")} onClick={() => go("runs", reply.run_id)} />
        {review === "sent" ? (
          <small role="status">{t("sentForReview")}</small>
        ) : (
          noModel && <small title={noModel.message}>{t("withoutModel")}</small>
        )}
      </div>
      <Problem error={action.error} />
      {review === "writing" && (
        <FormDialog
          title={t("sendForReview")}
          verb={t("send")}
          onSubmit={sendForReview}
          onClose={() => setReview((review) => (review === "sent" ? review : undefined))}
        >
          <p>{t("reviewWarning")}</p>
          <TextField label={t("correction")} lines={4} autofocus value={correction} onChange={setCorrection} />
        </FormDialog>
      )}
    </>
  );
}
