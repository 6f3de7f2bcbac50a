/** Language and theme. They follow the browser until the person chooses. */

import { useEffect, useState } from "preact/hooks";
import { keep, recall } from "./stored";

const dark = matchMedia("(prefers-color-scheme: dark)");
const changes = new EventTarget();

export const preferences = { language: "en" as "en" | "zh", theme: "light" as "light" | "dark" };
const chosen = { language: recall("language"), theme: recall("theme") };

function apply(): void {
  preferences.language = (chosen.language ?? navigator.language).startsWith("zh") ? "zh" : "en";
  preferences.theme = (chosen.theme ? chosen.theme === "dark" : dark.matches) ? "dark" : "light";
  document.documentElement.lang = preferences.language === "zh" ? "zh-CN" : "en";
  document.documentElement.dataset.theme = preferences.theme;
  changes.dispatchEvent(new Event("change"));
}

export function prefer<Name extends keyof typeof preferences>(name: Name, value: (typeof preferences)[Name]): void {
  keep(name, (chosen[name] = value));
  apply();
}

/** For the root, so that everything is drawn again after a change. */
export function usePreferences(): void {
  const [, redraw] = useState({});
  useEffect(() => {
    const listener = () => redraw({});
    changes.addEventListener("change", listener);
    return () => changes.removeEventListener("change", listener);
  }, []);
}

dark.addEventListener("change", apply);
apply();
