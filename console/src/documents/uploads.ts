import { useRef, useState } from "preact/hooks";
import { messageOf } from "../api/client";
import { useSession } from "../lib/session";

export interface Upload<T> {
  id: number;
  name: string;
  /** The share of its bytes that have left. The server reads it after that. */
  sent: number;
  result?: T;
  error?: string;
}

/** Files go one at a time, each in a request of its own, so that one refusal does not cost the others. */
export function useUploads<T>(route: string, onStored?: () => void) {
  const { api } = useSession();
  const [uploads, setUploads] = useState<Upload<T>[]>([]);
  const queue = useRef({ count: 0, last: Promise.resolve() });

  function add(files: FileList, fields: Record<string, string> = {}): void {
    for (const file of files) {
      const id = ++queue.current.count;
      const change = (changes: Partial<Upload<T>>) =>
        setUploads((all) => all.map((one) => (one.id === id ? { ...one, ...changes } : one)));
      const form = new FormData();
      for (const [name, value] of Object.entries({ ...fields, file })) form.append(name, value);
      setUploads((all) => [...all, { id, name: file.name, sent: 0 }]);
      queue.current.last = queue.current.last.then(async () => {
        try {
          change({ result: await api.upload<T>(route, form, (sent) => change({ sent })) });
          onStored?.();
        } catch (error) {
          change({ error: messageOf(error) });
        }
      });
    }
  }

  const remove = ({ id }: Upload<T>) => setUploads((all) => all.filter((one) => one.id !== id));
  return { uploads, add, remove };
}
