import { X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useAction } from "../lib/hooks";
import { t } from "../words";
import { Button, Form, IconButton } from "./controls";
import { Problem } from "./states";

interface Props {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}

/** The browser's own dialog keeps the focus inside, closes on Escape, and gives the focus back. */
export function Dialog({ title, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current!;
    element.showModal();
    return () => element.close();
  }, []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <div class="row spread">
        <h2>{title}</h2>
        <IconButton icon={X} label={t("close")} onClick={onClose} />
      </div>
      {children}
    </dialog>
  );
}

/** It stays open, with the reason, if `onSubmit` fails. */
export function FormDialog(props: Props & { verb: string; danger?: boolean; onSubmit: () => Promise<unknown> }) {
  const action = useAction();
  return (
    <Dialog title={props.title} onClose={props.onClose}>
      <Form onSubmit={() => action.run(() => props.onSubmit().then(props.onClose))}>
        {props.children}
        <Problem error={action.error} />
        <div class="row end">
          <Button onClick={props.onClose}>{t("cancel")}</Button>
          <Button submit kind={props.danger ? "danger" : "primary"} disabled={action.busy}>
            {props.verb}
          </Button>
        </div>
      </Form>
    </Dialog>
  );
}
