import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Json, Rows, Schema, Values } from "../api/types";
import { figure, plain } from "../lib/format";
import { t } from "../words";
import { Button } from "./controls";

const ROWS_AT_ONCE = 100;
const UNBROKEN = 25; // characters, enough for a date with its time
// 2025 is no amount, and neither is a customer's number.
const NAMING = /(^|[_ ])(id|no|code|year|phone)$|^年份?$|[编户单账证机工]号|电话/i;

interface Props<T> {
  label: string;
  items: T[];
  columns: [
    title: string,
    cell: (item: T) => ComponentChildren,
    style?: "number" | "unbroken" | "tight" | "wide" | "minor",
  ][];
}

/** A `minor` column gives way on a phone. */
export function Table<T>({ label, items, columns }: Props<T>) {
  const [shown, setShown] = useState(ROWS_AT_ONCE);
  return (
    <div class="table" role="region" aria-label={label} tabindex={0}>
      <table>
        <thead>
          <tr>
            {columns.map(([title, , style]) => (
              <th scope="col" class={style}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {items.slice(0, shown).map((item) => (
            <tr>
              {columns.map(([, cell, style]) => (
                <td class={style}>{cell(item)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {items.length > shown && (
        <Button kind="quiet" onClick={() => setShown(shown + 5 * ROWS_AT_ONCE)}>
          {t("showMore")}
        </Button>
      )}
    </div>
  );
}

export function RowsTable({ table }: { table: Rows }) {
  const columns = table.columns.map((name, at): Props<Json[]>["columns"][number] => {
    const isAmount = !NAMING.test(name) && table.rows.every((row) => row[at] === null || typeof row[at] === "number");
    const cell = (value?: Json) => (isAmount && typeof value === "number" ? figure(value, 12) : plain(value));
    const isShort = table.rows.every((row) => plain(row[at]).length <= UNBROKEN);
    return [name, (row) => cell(row[at]), isAmount ? "number" : isShort ? "unbroken" : undefined];
  });
  return <Table label={t("table")} items={table.rows} columns={columns} />;
}

export function RecordCard({ values, schema }: { values: Values; schema?: Schema | null }) {
  return (
    <dl class="record">
      {Object.entries(values).map(([name, value]) => (
        <div>
          <dt>{schema?.properties?.[name]?.title ?? name}</dt>
          <dd>{plain(value)}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Code({ value }: { value: Json | undefined }) {
  return <pre tabindex={0}>{typeof value === "string" ? value : JSON.stringify(value, null, 2)}</pre>;
}
