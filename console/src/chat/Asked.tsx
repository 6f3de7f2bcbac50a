import { FileText } from "lucide-preact";
import type { Reply, Values } from "../api/types";
import { plain } from "../lib/format";
import { t } from "../words";
import type { Shown } from "./conversation";

export function Asked({ message, answer }: { message: Shown; answer?: Reply | null }) {
  return (
    <div class="asked">
      {message.files?.map((name) => (
        <span class="chip">
          <FileText size={14} />
          <span>{name}</span>
        </span>
      ))}
      <p>{inWords(message.content, answer)}</p>
    </div>
  );
}

/** A press of a form's button is stored as its action, or as the JSON of its edits. */
function inWords(content: string, answer?: Reply | null): string {
  if (content === "confirm" || content === "cancel") return t(content);
  if (!answer?.process_id || !content.startsWith("{")) return content;
  try {
    return Object.entries(JSON.parse(content) as Values)
      .map(([name, value]) => `${answer.form_schema?.properties?.[name]?.title ?? name}: ${plain(value)}`)
      .join("\n");
  } catch {
    return content;
  }
}
