import { Download } from "lucide-preact";
import { useRef, useState } from "preact/hooks";
import { path, save } from "../api/client";
import type { Reply } from "../api/types";
import { useAction } from "../lib/hooks";
import { useSession } from "../lib/session";
import { Chart } from "../ui/Chart";
import { Button, Segments } from "../ui/controls";
import { Notice, Problem } from "../ui/states";
import { Code, RecordCard, RowsTable } from "../ui/tables";
import { t } from "../words";

/** A reply's record, or its rows with their chart. */
export function DataCard({ reply }: { reply: Reply }) {
  const { api } = useSession();
  const { table, chart, form_data: record } = reply;
  const [view, setView] = useState<"chart" | "table">(chart ? "chart" : "table");
  const card = useRef<HTMLDivElement>(null);
  const exporting = useAction();
  if (!record && !table?.rows.length) return null;

  const download = (format: string) =>
    exporting.run(() => api.download(path`runs/${reply.run_id}/table?format=${format}`, `table.${format}`));
  const savePicture = () => card.current!.querySelector("canvas")?.toBlob((blob) => blob && save(blob, "chart.png"));

  return (
    <div class="card stack data" ref={card}>
      {record ? (
        <RecordCard values={record} schema={reply.form_schema} />
      ) : (
        <>
          <div class="row spread">
            {chart ? (
              <Segments
                label={t("view")}
                value={view}
                options={(["chart", "table"] as const).map((name) => [name, t(name)])}
                onChange={setView}
              />
            ) : (
              <small>{t("rows", { n: table!.rows.length })}</small>
            )}
            <div class="row tight" role="group" aria-label={t("export")}>
              {view === "chart" && (
                <Button kind="quiet" icon={Download} onClick={savePicture}>
                  PNG
                </Button>
              )}
              <Button kind="quiet" icon={Download} onClick={() => download("csv")}>
                CSV
              </Button>
              <Button kind="quiet" icon={Download} onClick={() => download("xlsx")}>
                Excel
              </Button>
            </div>
          </div>
          {chart && view === "chart" ? <Chart option={chart} label={t("chart")} /> : <RowsTable table={table!} />}
          {table!.truncated && <Notice tone="warn">{t("truncated")}</Notice>}
          <Problem error={exporting.error} />
        </>
      )}
      {reply.sql && (
        <details>
          <summary>{t("howCounted")}</summary>
          {reply.definitions.map((definition) => (
            <p>{definition}</p>
          ))}
          <Code value={reply.sql} />
        </details>
      )}
    </div>
  );
}
