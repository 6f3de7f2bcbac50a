import { useEffect, useRef, useState } from "preact/hooks";
import type { Block } from "../api/types";
import { useLoad } from "../lib/hooks";
import { useSession } from "../lib/session";
import { Badge, Button } from "../ui/controls";
import { Loaded } from "../ui/states";
import { t, term } from "../words";
import { canBeDrawn, routeOf, type Address } from "./address";
import { Passages } from "./Passages";
import { Sheet } from "./Sheet";

const BLOCKS_AT_ONCE = 150;
const ROWS_SHOWN = 50;

/** What the parser made of a file, beside the file's page. Choosing a block on either side lights it on both. */
export function Blocks({ address }: { address: Address }) {
  const { api } = useSession();
  const [page, setPage] = useState(1);
  const [chosen, setChosen] = useState<Block>();
  const [limit, setLimit] = useState(BLOCKS_AT_ONCE);
  const list = useRef<HTMLDivElement>(null);
  const loading = useLoad(() => api.get<{ blocks: Block[] }>(routeOf(address, "blocks")));
  const isDrawn = canBeDrawn(address.document);
  const blocks = loading.value?.blocks.filter((block) => !isDrawn || (block.page ?? 1) === page) ?? [];
  useEffect(() => void list.current?.querySelector(".lit")?.scrollIntoView({ block: "nearest" }), [chosen]);

  const outlines = blocks.flatMap((block) =>
    block.bbox ? [{ box: block.bbox, isLit: block === chosen, onClick: () => setChosen(block) }] : [],
  );
  if (loading.error) return <Loaded of={loading}>{() => null}</Loaded>;
  return (
    <div class="split">
      <section class="card" aria-label={t(isDrawn ? "printedPage" : "asSearched")} tabindex={0}>
        {isDrawn ? (
          <Sheet address={address} page={page} outlines={outlines} onPage={setPage} />
        ) : (
          <Passages address={address} />
        )}
      </section>
      <section class="card stack" aria-label={t("parsedBlocks")} ref={list} tabindex={0}>
        <h2>{t("parsedBlocks")}</h2>
        <Loaded of={loading}>{() => (blocks.length ? null : <small>{t("noBlocks")}</small>)}</Loaded>
        {blocks.slice(0, limit).map((block) => (
          <div
            class={`block ${block === chosen ? "lit" : ""}`}
            tabindex={block.bbox ? 0 : undefined}
            onFocus={() => setChosen(block)}
          >
            <div class="row">
              <Badge tone={block.type === "text" ? undefined : "info"}>{term("block", block.type)}</Badge>
              {block.doubts.length > 0 && (
                <Badge tone="warn">{t("doubts", { figures: block.doubts.join(", ") })}</Badge>
              )}
            </div>
            {block.rows ? <Grid rows={block.rows} /> : <p class="statement">{block.text}</p>}
          </div>
        ))}
        {blocks.length > limit && <Button onClick={() => setLimit(3 * limit)}>{t("showMore")}</Button>}
      </section>
    </div>
  );
}

function Grid({ rows }: { rows: string[][] }) {
  return (
    <div class="table">
      <table>
        <tbody>
          {rows.slice(0, ROWS_SHOWN).map((row) => (
            <tr>
              {row.map((cell) => (
                <td>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > ROWS_SHOWN && <small>{t("moreRows", { n: rows.length - ROWS_SHOWN })}</small>}
    </div>
  );
}
