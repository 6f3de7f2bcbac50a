/** Who is signed in. */

import { useEffect, useState } from "preact/hooks";
import { Api, messageOf } from "../api/client";
import type { Demo, Person } from "../api/types";
import { claimDrafts, dropDrafts } from "../lib/drafts";
import { usePreferences } from "../lib/preferences";
import { go } from "../lib/route";
import { keep, recall } from "../lib/stored";
import { Spinner } from "../ui/states";
import { Shell } from "./Shell";
import { SignIn } from "./SignIn";

type State = { api: Api; me: Person; demo: Demo | null } | { error?: string } | "starting";

export function App() {
  usePreferences();
  const [state, setState] = useState<State>("starting");

  function signOut(error?: string) {
    keep("key", null);
    keep("key", null, "sessionStorage");
    setState({ error });
  }

  async function signIn(key: string, demo: Demo | null = null) {
    const api = new Api(key, (error) => signOut(error.message));
    const me = await api.get<Person>("me");
    claimDrafts(JSON.stringify([me.tenant, me.user_id]));
    return { api, demo, me };
  }

  async function start(): Promise<State> {
    const key = recall("key", "sessionStorage") ?? recall("key");
    const response = "demo" in document.documentElement.dataset && (await fetch("console/demo", { method: "POST" }));
    if (!response || !response.ok) return key ? signIn(key) : {};
    const demo: Demo = await response.json();
    const chosen = recall("person", "sessionStorage");
    return signIn((demo.people.find((person) => person.user_id === chosen) ?? demo.people[0]!).key, demo);
  }

  function restart() {
    setState("starting");
    start().then(setState, (error) => {
      keep("person", null, "sessionStorage");
      setState({ error: messageOf(error) });
    });
  }

  useEffect(restart, []);

  if (state === "starting") {
    return (
      <div class="centred">
        <Spinner />
      </div>
    );
  }
  if (!("me" in state)) {
    const enter = async (key: string, stay: boolean) => {
      setState(await signIn(key));
      keep("key", key, stay ? "localStorage" : "sessionStorage");
    };
    return <SignIn error={state.error} onKey={enter} />;
  }
  return (
    <Shell
      {...state}
      onSignOut={() => {
        go();
        dropDrafts();
        signOut();
      }}
      onSwitch={(id) => {
        keep("person", id, "sessionStorage");
        go();
        restart();
      }}
    />
  );
}
