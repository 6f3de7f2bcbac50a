import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Citation } from "../api/types";
import { SourcePanel } from "../documents/SourcePanel";
import { useWindowFocus } from "../lib/hooks";
import { href } from "../lib/route";
import { useSession } from "../lib/session";
import { Button } from "../ui/controls";
import { Markdown } from "../ui/Markdown";
import { useTitle } from "../ui/Page";
import { Notice, Spinner } from "../ui/states";
import { t, term } from "../words";
import { Answer } from "./Answer";
import { Asked } from "./Asked";
import { Composer } from "./Composer";
import { Conversation } from "./conversation";
import { Welcome } from "./Welcome";

const NEAR_THE_END = 80;

/** A new conversation gets its address with its first turn, and must outlive that change. */
export function Chat({ sessionId }: { sessionId?: string }) {
  const { api, refresh } = useSession();
  const [, redraw] = useState({});
  const held = useRef<{ conversation: Conversation; address?: string; count: number } | null>(null);
  if (!held.current || (held.current.address !== sessionId && held.current.conversation.id !== sessionId)) {
    const on = { change: () => redraw({}), named: (id: string) => location.replace(href("chat", id)), turned: refresh };
    held.current = { conversation: new Conversation(api, sessionId, on), count: (held.current?.count ?? 0) + 1 };
  }
  held.current.address = sessionId;
  return <Talk key={held.current.count} conversation={held.current.conversation} />;
}

function Talk({ conversation }: { conversation: Conversation }) {
  const { messages, turn, ending } = conversation;
  const [source, setSource] = useState<Citation | null>(null);
  const { scroller, content, pin } = useFollowing();
  useTitle(t("chat"));
  useWindowFocus(() => conversation.catchUp());
  useEffect(() => {
    void conversation.open();
    return () => conversation.close();
  }, []);

  const send: Conversation["send"] = (request, files) => {
    pin();
    return conversation.send(request, files);
  };
  // An erasure may take away the reply whose source is open.
  const cited = source && messages.some((one) => one.reply?.citations.includes(source)) && source;
  const isBlank = !messages.length && !conversation.isLoading && !ending;
  const latestOfWork = new Map(messages.map((one) => [one.reply?.agent_run_id, one]));

  return (
    <div class="beside">
      <div class="talk">
        <div class="scroller" ref={scroller}>
          <div class={`thread ${isBlank ? "blank" : ""}`} ref={content}>
            {isBlank && <Welcome onAsk={(content) => send({ content })} />}
            {conversation.isLoading && <Spinner />}
            {conversation.hasEarlier && <Button onClick={() => conversation.loadEarlier()}>{t("showEarlier")}</Button>}
            {messages.map((message, at) =>
              message.reply ? (
                <Answer
                  key={message.seq ?? message.run_id}
                  reply={message.reply}
                  isCurrent={latestOfWork.get(message.reply.agent_run_id) === message}
                  busy={conversation.isBusy}
                  edits={conversation.edits}
                  source={source}
                  onSource={setSource}
                  onSend={send}
                />
              ) : message.role === "user" ? (
                <Asked key={message.seq ?? `asked ${at}`} message={message} answer={messages[at + 1]?.reply} />
              ) : (
                <Markdown key={message.seq} text={message.content} />
              ),
            )}
            {(turn || ending) && (
              <div class="answer unfinished">
                <Markdown text={(turn ?? ending)!.draft} />
                {turn && <Spinner label={term("progress", turn.stopping ? "stopping" : turn.status)} />}
                {ending && !ending.error && <small>{t("stopped")}</small>}
                {ending?.error && (
                  <Notice tone="bad">
                    {ending.error}{" "}
                    {ending.retry && (
                      <Button kind="quiet" onClick={ending.retry}>
                        {t("retry")}
                      </Button>
                    )}
                  </Notice>
                )}
              </div>
            )}
          </div>
        </div>
        <div class="unseen" aria-live="polite">
          {!turn && !messages.at(-1)?.seq && messages.at(-1)?.reply && t("replied")}
        </div>
        <Composer
          busy={!!turn}
          disabled={conversation.isLoading || conversation.isBusy}
          isReady={() => (pin(), conversation.isReadyForWords())}
          onSend={send}
          onStop={() => conversation.stop()}
        />
      </div>
      {cited && <SourcePanel citation={cited} onClose={() => setSource(null)} />}
    </div>
  );
}

/** Keeps the end in view as the thread grows, until the person scrolls away from it. */
function useFollowing() {
  const scroller = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const isPinned = useRef(true);
  useLayoutEffect(() => {
    const frame = scroller.current!;
    let lastTop = 0;
    frame.onscroll = () => {
      const isNear = frame.scrollHeight - frame.scrollTop - frame.clientHeight < NEAR_THE_END;
      if (isNear || frame.scrollTop < lastTop) isPinned.current = isNear;
      lastTop = frame.scrollTop;
    };
    const observer = new ResizeObserver(() => {
      if (isPinned.current && !content.current?.classList.contains("blank")) frame.scrollTop = frame.scrollHeight;
    });
    observer.observe(content.current!);
    return () => observer.disconnect();
  }, []);
  return { scroller, content, pin: () => (isPinned.current = true) };
}
