import { CircleAlert, Info, TriangleAlert, type LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Loading } from "../lib/hooks";
import { t } from "../words";
import { Button } from "./controls";

export function Notice({ tone = "info", children }: { tone?: "info" | "warn" | "bad"; children: ComponentChildren }) {
  const Icon = { info: Info, warn: TriangleAlert, bad: CircleAlert }[tone];
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      <Icon size={16} />
      <div>{children}</div>
    </div>
  );
}

export function Problem({ error }: { error?: string }) {
  return error ? <Notice tone="bad">{error}</Notice> : null;
}

export function Spinner({ label = t("loading") }: { label?: string }) {
  return (
    <div class="spinner" role="status">
      <i />
      {label}
    </div>
  );
}

export function Empty(props: { icon: LucideIcon; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <props.icon size={26} />
      <strong>{props.title}</strong>
      {props.children && <div>{props.children}</div>}
    </div>
  );
}

export function Loaded<T>({ of, children }: { of: Loading<T>; children: (value: T) => ComponentChildren }) {
  if (of.error) {
    return (
      <Notice tone="bad">
        {of.error}{" "}
        <Button kind="quiet" onClick={of.reload}>
          {t("retry")}
        </Button>
      </Notice>
    );
  }
  return of.value === undefined ? <Spinner /> : <>{children(of.value)}</>;
}
