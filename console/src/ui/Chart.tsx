import { useEffect, useRef } from "preact/hooks";
import type { Values } from "../api/types";
import { useLoad } from "../lib/hooks";
import { preferences } from "../lib/preferences";
import { t } from "../words";
import { Notice } from "./states";

const BAR_HEIGHT = 24;

export function Chart({ option, label }: { option: Values; label: string }) {
  const element = useRef<HTMLDivElement>(null);
  const plotting = useLoad(() => import("./plotting"));
  useEffect(() => {
    const chart = element.current && plotting.value?.plot(element.current, option);
    if (!chart) return;
    const observer = new ResizeObserver(() => chart.resize());
    observer.observe(element.current!);
    return () => {
      observer.disconnect();
      chart.dispose();
    };
  }, [plotting.value, JSON.stringify(option), preferences.theme, preferences.language]);

  if (plotting.error) return <Notice tone="warn">{t("chartMissing")}</Notice>;
  const lying = ((option.yAxis as Values | undefined)?.data as unknown[] | undefined)?.length ?? 0;
  const height = Math.min(900, Math.max(260, lying * BAR_HEIGHT + 60));
  return <div class="chart" role="img" aria-label={label} ref={element} style={{ height: `${height}px` }} />;
}
