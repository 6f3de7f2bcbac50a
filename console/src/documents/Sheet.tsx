import { ChevronLeft, ChevronRight, ZoomIn, ZoomOut } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Box } from "../api/types";
import { useLoad } from "../lib/hooks";
import { useSession } from "../lib/session";
import { IconButton } from "../ui/controls";
import { Notice, Spinner } from "../ui/states";
import { t } from "../words";
import { routeOf, type Address } from "./address";

export interface Outline {
  box: Box;
  isLit: boolean;
  onClick?: () => void;
}

interface Props {
  address: Address;
  page: number;
  outlines: Outline[];
  onPage: (page: number) => void;
  /** Shown if the page cannot be drawn. */
  children?: ComponentChildren;
}

/** A page as it was printed, with boxes over it. */
export function Sheet({ address, page, outlines, onPage, children }: Props) {
  const { api } = useSession();
  const [zoomed, setZoomed] = useState(false);
  const [url, setUrl] = useState<string>();
  const frame = useRef<HTMLDivElement>(null);
  const pages = useRef(page);
  const route = routeOf(address, "pages", page);
  const { value: sheet, error } = useLoad(async () => {
    const response = await api.fetch(route);
    const size = (name: string) => Number(response.headers.get(`Page-${name}`));
    pages.current = size("Count");
    return { picture: await response.blob(), width: size("Width"), height: size("Height") };
  }, [route]);

  useEffect(() => {
    const url = sheet && URL.createObjectURL(sheet.picture);
    setUrl(url);
    return () => url && URL.revokeObjectURL(url);
  }, [sheet]);
  const lit = String(outlines.find((one) => one.isLit)?.box);
  useEffect(() => void frame.current?.querySelector(".lit")?.scrollIntoView({ block: "nearest" }), [url, lit, zoomed]);

  if (error) {
    return (
      <div class="stack">
        <Notice tone="warn">{error}</Notice>
        {children}
      </div>
    );
  }
  const share = (length: number, whole: number) => `${(100 * length) / whole}%`;
  return (
    <div class="sheet">
      <div class="row tight pager">
        <IconButton icon={ChevronLeft} label={t("previous")} disabled={page <= 1} onClick={() => onPage(page - 1)} />
        <small>{t("pageOf", { page, pages: pages.current })}</small>
        <IconButton
          icon={ChevronRight}
          label={t("next")}
          disabled={page >= pages.current}
          onClick={() => onPage(page + 1)}
        />
        <IconButton
          icon={zoomed ? ZoomOut : ZoomIn}
          label={t("zoom")}
          aria-pressed={zoomed}
          onClick={() => setZoomed(!zoomed)}
        />
      </div>
      {sheet && url ? (
        <div class="frame" ref={frame}>
          <div class={`paper ${zoomed ? "zoomed" : ""}`} style={{ aspectRatio: `${sheet.width} / ${sheet.height}` }}>
            <img src={url} alt={t("pageNumber", { page })} />
            {outlines.map(({ box: [left, top, right, bottom], isLit, onClick }) => (
              <div
                class={`outline ${isLit ? "lit" : ""}`}
                onClick={onClick}
                style={{
                  left: share(left, sheet.width),
                  top: share(top, sheet.height),
                  width: share(right - left, sheet.width),
                  height: share(bottom - top, sheet.height),
                }}
              />
            ))}
          </div>
        </div>
      ) : (
        <Spinner />
      )}
    </div>
  );
}
