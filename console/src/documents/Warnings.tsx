import { Trash2 } from "lucide-preact";
import { path, query } from "../api/client";
import type { BaseWarning } from "../api/types";
import { useLoad } from "../lib/hooks";
import { href } from "../lib/route";
import { useSession } from "../lib/session";
import { Confirmed } from "../ui/Confirmed";
import { Notice, Problem } from "../ui/states";
import { t, term } from "../words";

/** For an admin: what is amiss with the folders and settings of every base, or of `kb`. */
export function Warnings({ kb, onChange }: { kb?: string; onChange?: () => void }) {
  const { api } = useSession();
  const loading = useLoad(() => api.get<{ warnings: BaseWarning[] }>("knowledge/warnings"));
  const shown = loading.value?.warnings.filter((one) => !kb || one.kb.toLowerCase() === kb.toLowerCase());

  async function agree(one: BaseWarning) {
    await api.delete(path`knowledge/${one.kb}/missing` + query({ count: one.documents }));
    loading.reload();
    onChange?.();
  }

  return (
    <>
      <Problem error={loading.error} />
      {shown?.map((one) => (
        <Notice tone="warn" key={`${one.kb} ${one.kind}`}>
          <div class="stack">
            <div>
              <strong>{one.documents && !kb ? <a href={href("knowledge", one.kb)}>{one.kb}</a> : one.kb}</strong>
              {` · ${term("baseWarning", one.kind)} ${one.detail}`}
              {one.documents > 0 && t("heldDocuments", { n: one.documents, answering: one.answering })}
            </div>
            {one.documents > 0 && (
              <div class="row">
                <Confirmed
                  icon={Trash2}
                  verb={t("deleteMissing")}
                  subject={one.kb}
                  warning={t("deleteMissingWarning", { n: one.documents })}
                  onConfirm={() => agree(one)}
                />
              </div>
            )}
          </div>
        </Notice>
      ))}
    </>
  );
}
