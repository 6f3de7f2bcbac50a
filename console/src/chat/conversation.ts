/** One conversation as it is on the screen: its messages, and the turn that is under way. */

import { ApiError, messageOf, path, query, type Api, type ServerEvent } from "../api/client";
import type { ChatRequest, Message, Reply } from "../api/types";
import { t } from "../words";

const PAGE = 100;
const RECONNECTIONS = 5;

export interface Shown extends Message {
  files?: string[];
}

interface Turn {
  request?: ChatRequest;
  asked?: Shown;
  runId?: string;
  lastEvent?: string;
  status: string;
  draft: string;
  stopping: boolean;
  listening: AbortController;
}

/** How the last turn ended, if not with a reply. */
interface Ending {
  error?: string;
  draft: string;
  retry?: () => void;
}

export class Conversation {
  messages: Shown[] = [];
  hasEarlier = false;
  isLoading: boolean;
  turn: Turn | null = null;
  ending: Ending | null = null;
  private isClosed = false;

  constructor(
    private readonly api: Api,
    public id: string | undefined,
    private readonly on: { change: () => void; named: (id: string) => void; turned: () => void },
  ) {
    this.isLoading = id !== undefined;
  }

  /** A message that has no reply yet, as after a reload, is followed from where it stands. */
  async open(): Promise<void> {
    if (this.id === undefined) return;
    await this.loadEarlier();
    const last = this.messages.at(-1);
    if (last?.role === "user" && last.run_id) await this.take({ runId: last.run_id });
  }

  close(): void {
    this.isClosed = true;
    this.turn?.listening.abort();
  }

  async loadEarlier(): Promise<void> {
    try {
      const earlier = await this.history(this.messages[0]?.seq);
      this.messages = [...earlier, ...this.messages];
      this.hasEarlier = earlier.length === PAGE;
      this.ending = null;
    } catch (error) {
      this.ending = { error: messageOf(error), draft: "", retry: () => this.open() };
    }
    this.isLoading = false;
    this.on.change();
  }

  /** Takes in what came from elsewhere: a reviewer's answer, or another tab's turn. */
  async catchUp(): Promise<void> {
    if (this.id === undefined || this.turn || !this.messages.some((one) => one.reply)) return;
    const before = this.messages;
    const latest = await this.history().catch(() => []);
    const isKnown = (one: Message) =>
      before.some((known) =>
        known.seq ? known.seq === one.seq : known.run_id === one.run_id && known.role === one.role,
      );
    const news = latest.filter((one) => !isKnown(one));
    if (!news.length || this.turn || this.messages !== before) return;
    this.messages = [...before, ...news];
    this.on.change();
  }

  async send(request: ChatRequest, files?: string[]): Promise<void> {
    if (this.turn) return;
    const content = request.content ?? request.action ?? JSON.stringify(request.form_data);
    const asked: Shown = { role: "user", content, files, run_id: null, reply: null };
    this.messages = [...this.messages, asked];
    await this.take({ request, asked });
  }

  /** The run is cancelled as soon as its id is known, since a turn goes on when its client merely leaves. */
  async stop(): Promise<void> {
    const turn = this.turn;
    if (!turn) return;
    turn.stopping = true;
    this.on.change();
    if (!turn.runId) return;
    try {
      await this.api.post(path`runs/${turn.runId}/cancel`);
      turn.listening.abort();
    } catch {
      turn.stopping = false; // it has just ended, or cannot be reached, and the stream will say which
      this.on.change();
    }
  }

  private async history(before?: number): Promise<Message[]> {
    const route = path`sessions/${this.id!}/messages` + query({ limit: PAGE, before });
    return (await this.api.get<{ messages: Message[] }>(route)).messages;
  }

  private async take(start: Pick<Turn, "request" | "asked" | "runId">): Promise<void> {
    const turn: Turn = { ...start, status: "started", draft: "", stopping: false, listening: new AbortController() };
    [this.turn, this.ending] = [turn, null];
    this.on.change();
    try {
      const reply = await this.follow(turn);
      const answer = reply && { role: "assistant", content: reply.answer, run_id: reply.run_id, reply };
      if (answer) this.messages = [...this.messages, answer];
      else this.ending = { draft: turn.draft };
    } catch (error) {
      const again = () => {
        this.messages = this.messages.filter((one) => one !== turn.asked || turn.runId);
        void this.send(turn.request!, turn.asked?.files);
      };
      const wasCutOff = error instanceof ApiError && error.status === 0 && turn.runId;
      const retry = wasCutOff ? () => this.take({ runId: turn.runId }) : turn.request && again;
      this.ending = turn.stopping ? { draft: turn.draft } : { error: messageOf(error), draft: "", retry };
    }
    this.turn = null;
    this.on.change();
    this.on.turned();
  }

  /** Null if the run was cancelled. */
  private async follow(turn: Turn): Promise<Reply | null> {
    for (let attempt = 0; ; attempt++) {
      let outcome: Reply | null | undefined;
      try {
        for await (const event of this.listen(turn)) {
          const said = this.hear(turn, event);
          if (said !== undefined) outcome = said;
        }
      } catch (error) {
        const isRefusal = error instanceof ApiError && error.status !== 0;
        if (outcome === undefined && (isRefusal || !turn.runId || turn.listening.signal.aborted)) throw error;
      }
      if (outcome !== undefined) return outcome;
      if (!turn.runId || attempt === RECONNECTIONS) throw new ApiError(t("unreachable"), 0);
      await new Promise((resolve) => setTimeout(resolve, 500 * 2 ** attempt));
    }
  }

  private listen(turn: Turn): AsyncGenerator<ServerEvent> {
    const signal = turn.listening.signal;
    if (turn.runId) {
      const headers = { "Last-Event-ID": turn.lastEvent ?? "0" };
      return this.api.events(path`runs/${turn.runId}/events`, { signal, headers });
    }
    const body = JSON.stringify({ ...turn.request, session_id: this.id, stream: true });
    return this.api.events("chat", { signal, body, method: "POST", headers: { "Content-Type": "application/json" } });
  }

  private hear(turn: Turn, { name, id, data }: ServerEvent): Reply | null | undefined {
    const said = data as Record<"text" | "status" | "run_id" | "session_id" | "content", string>;
    turn.lastEvent = id ?? turn.lastEvent;
    switch (name) {
      case "reply":
        return (data as { data: Reply }).data;
      case "cancelled":
        return null;
      case "failed":
        throw new ApiError(said.content, 500);
      case "error": {
        const { code, error } = data as { code: number; error: { message: string } };
        throw new ApiError(error.message, code);
      }
      case "delta":
        turn.draft += said.text ?? "";
        break;
      case "status":
        turn.status = said.status;
        if (said.status === "restart") turn.draft = "";
        if (!turn.runId) this.begin(turn, said.run_id, said.session_id);
    }
    this.on.change();
  }

  private begin(turn: Turn, runId: string, sessionId: string): void {
    turn.runId = turn.asked!.run_id = runId;
    if (this.id === undefined && !this.isClosed) this.on.named((this.id = sessionId));
    if (turn.stopping) void this.stop();
  }
}
