import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Json, Rows, Schema, Values } from "../api/types";
import { amount, plain, readable } from "../lib/format";
import { t } from "../words";
import { Button } from "./controls";

const ROWS_AT_ONCE = 100;
const UNBROKEN = 25; // characters, enough for a date with its time
// 2025 is no amount, and neither is a customer's number.
const NAMING =
  /(^| )(id|no|code|key|zip|postcode|phone|mobile|lat|lng|latitude|longitude)$|(account|card|phone|order|serial|invoice|flight|employee|customer) (number|num)$|[编户单账证机工卡序学]号|[编代]码|电话|邮编|[经纬]度/i;
const PERIOD = /year|month|date|period|[年月]|日期/i;
const DATED = /^(1[89]|20)\d\d((0[1-9]|1[0-2])([0-3]\d)?)?$/;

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

function isAmount(name: string, values: (Json | undefined)[]): boolean {
  const given = values.filter((value) => value != null);
  if (NAMING.test(readable(name)) || given.some((value) => typeof value !== "number")) return false;
  // A column of years may have any name, such as "founded". 202601 is a month only if the name says so.
  const isYears = given.every((value) => DATED.test(String(value)) && (Number(value) < 2100 || PERIOD.test(name)));
  return !isYears;
}

/** Pointing at a rounded value shows all of it. */
function Amount({ value }: { value: Json | undefined }) {
  if (typeof value !== "number") return <>{plain(value)}</>;
  return <span title={Number.isInteger(value) ? undefined : String(value)}>{amount(value)}</span>;
}

/** With `exact`, names and values are the database's own, for someone who writes SQL. */
export function RowsTable({ table, exact }: { table: Rows; exact?: boolean }) {
  const columns = table.columns.map((name, at): Props<Json[]>["columns"][number] => {
    const values = table.rows.map((row) => row[at]);
    const style = values.every((value) => plain(value).length <= UNBROKEN) ? "unbroken" : undefined;
    const isFigure = isAmount(name, values);
    const cell = (row: Json[]) => (isFigure && !exact ? <Amount value={row[at]} /> : plain(row[at]));
    return [exact ? name : readable(name), cell, isFigure ? "number" : style];
  });
  return <Table label={t("table")} items={table.rows} columns={columns} />;
}

/** A form's values and a call's arguments are shown exactly, since they are what is approved. */
export function RecordCard({ values, schema, isData }: { values: Values; schema?: Schema | null; isData?: boolean }) {
  return (
    <dl class="record">
      {Object.entries(values).map(([name, value]) => {
        const title = schema?.properties?.[name]?.title ?? name;
        const isFigure = isData && isAmount(name, [value]) && isAmount(title, [value]);
        return (
          <div>
            <dt>{isData ? readable(title) : title}</dt>
            <dd>{isFigure ? <Amount value={value} /> : plain(value)}</dd>
          </div>
        );
      })}
    </dl>
  );
}

export function Code({ value }: { value: Json | undefined }) {
  return <pre tabindex={0}>{typeof value === "string" ? value : JSON.stringify(value, null, 2)}</pre>;
}
