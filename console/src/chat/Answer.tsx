import { Brain, FileText } from "lucide-preact";
import type { ChatRequest, Citation, Reply } from "../api/types";
import { placeOf } from "../documents/SourcePanel";
import { day } from "../lib/format";
import { href } from "../lib/route";
import { Markdown } from "../ui/Markdown";
import { Notice } from "../ui/states";
import { t } from "../words";
import { DataCard } from "./DataCard";
import type { Edits } from "./edits";
import { Feedback } from "./Feedback";
import { FormCard, wordsBeside } from "./FormCard";
import { PauseCard } from "./PauseCard";

export interface Acting {
  reply: Reply;
  /** No later reply speaks of the same form or task. */
  isCurrent: boolean;
  busy: boolean;
  edits: Edits;
  onSend: (request: ChatRequest) => void;
}

interface Citing {
  source?: Citation | null;
  onSource: (citation: Citation) => void;
}

export function Answer(props: Acting & Citing) {
  const { reply } = props;
  const isForm = !!reply.process_id && !!reply.form_schema;
  return (
    <article class="answer">
      <Cited {...props} reply={{ ...reply, answer: wordsBeside(reply) }} />
      {isForm ? <FormCard {...props} /> : <DataCard reply={reply} />}
      {!isForm && reply.pause && props.isCurrent && <PauseCard {...props} pause={reply.pause} />}
      {reply.memories.length > 0 && (
        <details>
          <summary>
            <Brain size={14} /> {t("remembered", { n: reply.memories.length })}
          </summary>
          {reply.memories.map((memory) => (
            <blockquote>
              {memory.text} <small>{day(memory.at)}</small>
            </blockquote>
          ))}
          <a href={href("memory")}>{t("memoryTitle")}</a>
        </details>
      )}
      {reply.conflict.length > 0 && <a href={href("memory")}>{t("settleConflict")}</a>}
      {reply.notices.map(({ type, message }) => type !== "no_model" && <Notice tone="warn">{message}</Notice>)}
      {(!isForm || props.isCurrent) && <Feedback reply={reply} />}
    </article>
  );
}

export function Cited({ reply, source, onSource }: Citing & { reply: Reply }) {
  function cite(n: number) {
    const citation = reply.citations.find((one) => one.n === n);
    return (
      citation && (
        <button
          type="button"
          class="cite"
          aria-label={t("sourceNumber", { n })}
          title={placeOf(citation)}
          onClick={() => onSource(citation)}
        >
          {n}
        </button>
      )
    );
  }
  return (
    <>
      <Markdown text={reply.answer} cite={cite} />
      {reply.citations.length > 0 && (
        <div class="row">
          {reply.citations.map((citation) => (
            <button type="button" class="chip" aria-pressed={citation === source} onClick={() => onSource(citation)}>
              <b>{citation.n}</b>
              <FileText size={14} />
              <span>{placeOf(citation)}</span>
            </button>
          ))}
        </div>
      )}
    </>
  );
}
