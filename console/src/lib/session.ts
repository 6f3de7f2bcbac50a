import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Api } from "../api/client";
import type { Demo, Person } from "../api/types";

export interface SignedIn {
  api: Api;
  me: Person;
  isAdmin: boolean;
  demo: Demo | null;
  /** Says that conversations, bases or what waits for the person may have changed. */
  refresh: () => void;
}

export const SessionContext = createContext<SignedIn | null>(null);
export const useSession = () => useContext(SessionContext)!;
