/** Pages are addressed after the #, which no server or proxy has to know about. */

import { useLayoutEffect, useState } from "preact/hooks";

export function href(...segments: (string | number)[]): string {
  return `#/${segments.map(encodeURIComponent).join("/")}`;
}

export function go(...segments: string[]): void {
  location.hash = href(...segments);
}

function current(): string[] {
  try {
    return location.hash.slice(2).split("/").map(decodeURIComponent);
  } catch {
    return ["unknown"];
  }
}

export function useRoute(): string[] {
  const [route, setRoute] = useState(current);
  useLayoutEffect(() => {
    const listener = () => setRoute(current());
    addEventListener("hashchange", listener);
    return () => removeEventListener("hashchange", listener);
  }, []);
  return route;
}
