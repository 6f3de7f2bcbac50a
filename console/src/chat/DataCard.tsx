import { Download } from "lucide-preact";
import { useRef, useState } from "preact/hooks";
import { path, save } from "../api/client";
import type { DataResult, Reply } from "../api/types";
import { useAction } from "../lib/hooks";
import { useSession } from "../lib/session";
import { Chart } from "../ui/Chart";
import { Button, Segments } from "../ui/controls";
import { Notice, Problem } from "../ui/states";
import { Code, RecordCard, RowsTable } from "../ui/tables";
import { t } from "../words";

/** A reply from an earlier release has its one result in its own fields. */
export function resultsOf(reply: Reply): DataResult[] {
  if (reply.results?.length) return reply.results;
  const { table, chart, sql, definitions, form_data, form_schema } = reply;
  return table ? [{ table, chart, sql, definitions, ...(!reply.process_id && { form_data, form_schema }) }] : [];
}

/** One query's record, or its rows with their chart. */
export function DataCard({ result, runId, index }: { result: DataResult; runId: string; index: number }) {
  const { api } = useSession();
  const { title, table, chart, form_data: record } = result;
  const [view, setView] = useState<"chart" | "table">(chart ? "chart" : "table");
  const card = useRef<HTMLElement>(null);
  const exporting = useAction();

  const ending = index ? `-${index + 1}` : "";
  const download = (format: string) =>
    exporting.run(() =>
      api.download(path`runs/${runId}/table?format=${format}&result=${index}`, `table${ending}.${format}`),
    );
  const savePicture = () =>
    card.current!.querySelector("canvas")?.toBlob((blob) => blob && save(blob, `chart${ending}.png`));

  return (
    <section class="card stack data" aria-label={title || undefined} ref={card}>
      {title && <h3>{title}</h3>}
      {record ? (
        <RecordCard values={record} schema={result.form_schema} isData />
      ) : !table.rows.length ? (
        <small>{t("noRows")}</small>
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
              <small>{t("rows", { n: table.rows.length })}</small>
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
          {chart && view === "chart" ? <Chart option={chart} label={t("chart")} /> : <RowsTable table={table} />}
          {table.truncated && <Notice tone="warn">{t("truncated")}</Notice>}
          <Problem error={exporting.error} />
        </>
      )}
      {(result.sql || result.definitions.length > 0) && (
        <details>
          <summary>{t("howCounted")}</summary>
          {result.definitions.map((definition) => (
            <p>{definition}</p>
          ))}
          {result.sql && <Code value={result.sql} />}
        </details>
      )}
    </section>
  );
}
