import { ClipboardCheck } from "lucide-preact";
import { useState } from "preact/hooks";
import { path } from "../api/client";
import type { Awaiting, Base, Citation } from "../api/types";
import { Cited } from "../chat/Answer";
import { Proposal } from "../chat/PauseCard";
import { SourcePanel } from "../documents/SourcePanel";
import { listIn, moment } from "../lib/format";
import { useAction, useLoad, useWindowFocus } from "../lib/hooks";
import { useSession } from "../lib/session";
import { Badge, Button, Checkbox, Field, Select, TextField } from "../ui/controls";
import { Page } from "../ui/Page";
import { Empty, Loaded, Notice, Problem } from "../ui/states";
import { RowsTable } from "../ui/tables";
import { t, term } from "../words";

export function Reviews() {
  const { api, refresh } = useSession();
  const [source, setSource] = useState<Citation | null>(null);
  const loading = useLoad(() => api.get<{ reviews: Awaiting[] }>("reviews"));
  const bases = useLoad(() => api.get<{ bases: Base[] }>("knowledge")).value?.bases.filter((base) => base.writable);
  useWindowFocus(loading.reload);
  const onSettled = () => [loading.reload(), refresh()];
  return (
    <div class="beside">
      <Page narrow title={t("reviews")} about={t("reviewsAbout")}>
        <Loaded of={loading}>
          {({ reviews }) =>
            reviews.length ? (
              reviews.map((one) => (
                <Review key={one.id} review={one} bases={bases ?? []} {...{ onSettled, setSource }} />
              ))
            ) : (
              <Empty icon={ClipboardCheck} title={t("nothingWaits")} />
            )
          }
        </Loaded>
      </Page>
      {source && <SourcePanel citation={source} onClose={() => setSource(null)} />}
    </div>
  );
}

interface Props {
  review: Awaiting;
  bases: Base[];
  onSettled: () => void;
  setSource: (citation: Citation) => void;
}

function Review({ review, bases, onSettled, setSource }: Props) {
  const { api } = useSession();
  const action = useAction();
  const settle = (verdict: object) => action.run(() => api.post(path`reviews/${review.id}`, verdict).then(onSettled));
  const { reason, question, draft, correction, note, key } = review.question ?? {};
  return (
    <article class="card stack">
      <div class="row spread">
        <Badge tone="warn">{term("reason", reason ?? review.kind)}</Badge>
        <small>{t("fromAt", { user: review.user_id, at: moment(review.updated_at) })}</small>
      </div>
      {reason ? <h2 class="statement">{question}</h2> : <Proposal pause={review} />}
      {note && <Notice>{note}</Notice>}
      {draft && (
        <div class="inset stack">
          <span class="label">{t("draftReply")}</span>
          <Cited reply={draft} onSource={setSource} />
          {draft.table && <RowsTable table={draft.table} />}
        </div>
      )}
      {correction && (
        <div class="inset stack">
          <span class="label">{t("askersCorrection")}</span>
          <p class="statement">{correction}</p>
        </div>
      )}
      <Problem error={action.error} />
      {review.kind === "in_doubt" ? (
        <>
          <p>
            {t("doubtAbout")} <code>{key}</code>
          </p>
          <div class="row">
            {["done", "retry", "failed"].map((answer) => (
              <Button disabled={action.busy} onClick={() => settle({ answer })}>
                {term("doubt", answer)}
              </Button>
            ))}
          </div>
        </>
      ) : (
        <Verdict review={review} bases={bases} busy={action.busy} settle={settle} />
      )}
    </article>
  );
}

function Verdict(props: Pick<Props, "review" | "bases"> & { busy: boolean; settle: (verdict: object) => void }) {
  const { isAdmin } = useSession();
  const [comment, setComment] = useState("");
  const [curate, setCurate] = useState("");
  const [roles, setRoles] = useState("");
  const [testCase, setTestCase] = useState(false);
  const { reason, draft, correction } = props.review.question ?? {};
  const decide = (approved: boolean) =>
    props.settle({
      answer: { approved, comment },
      curate: curate || undefined,
      roles: curate && roles.trim() ? listIn(roles) : undefined,
      test_case: testCase,
    });
  const onlyWords = reason && !draft && !correction;
  return (
    <>
      <TextField label={t("yourAnswer")} lines={2} value={comment} onChange={setComment} />
      {reason && props.bases.length > 0 && (
        <div class="fields">
          <Field label={t("curate")}>
            <Select
              label={t("curate")}
              value={curate}
              options={[["", t("doNotKeep")], ...props.bases.map(({ name }) => [name, name] as const)]}
              onChange={setCurate}
            />
          </Field>
          {curate && <TextField label={t("readerRoles")} hint={t("namesHint")} value={roles} onChange={setRoles} />}
        </div>
      )}
      {reason && isAdmin && <Checkbox label={t("keepAsTest")} checked={testCase} onChange={setTestCase} />}
      <div class="row">
        <Button kind="primary" disabled={props.busy} onClick={() => decide(true)}>
          {t(onlyWords ? "send" : correction ? "acceptCorrection" : "approve")}
        </Button>
        <Button disabled={props.busy} onClick={() => decide(false)}>
          {t("reject")}
        </Button>
      </div>
    </>
  );
}
