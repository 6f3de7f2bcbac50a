import { useEffect, useRef } from "preact/hooks";
import type { Values } from "../api/types";
import { useLoad } from "../lib/hooks";
import { preferences } from "../lib/preferences";
import { t } from "../words";
import { Notice } from "./states";

export function Chart({ option, label }: { option: Values; label: string }) {
  const element = useRef<HTMLDivElement>(null);
  const plotting = useLoad(() => import("./plotting"));
  useEffect(
    () => (element.current ? plotting.value?.plot(element.current, option) : undefined),
    [plotting.value, JSON.stringify(option), preferences.theme, preferences.language],
  );

  if (plotting.error) return <Notice tone="warn">{t("chartMissing")}</Notice>;
  return <div class="chart" role="img" aria-label={label} ref={element} />;
}
