// All talk with the server, which alone knows anything about rules.

import { useEffect, useRef, useState } from "./vendor/preact.js";
import { shared } from "./shared.js";
import { t } from "./words.js";

const POLL_MS = 1000;

export const status = shared(null);
export const offline = shared(false);
export const toast = shared(null);

// Edits go one at a time, and whatever is read waits for those before it.
const finishedEdits = shared(0);
let startedEdits = 0;
let edits = Promise.resolve();

export async function ask(job, given = {}) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(given) };
  const response = await fetch(`api/${job}`, request).catch(() => {
    throw new Error(t("The studio has stopped. Start it again, and open its new link."));
  });
  if (response.ok) return response.json();
  const body = await response.json().catch(() => null);
  throw new Error(body?.error.message ?? response.statusText);
}

/** Changes the draft. `given` may be a function, which is called when its turn comes. */
export function edit(job, given = {}) {
  startedEdits++;
  toast.set(null);
  const done = edits.then(() => ask(job, typeof given === "function" ? given() : given));
  edits = done
    .catch(() => {})
    .then(refresh)
    .then(() => finishedEdits.set(finishedEdits.get() + 1));
  return done;
}

export const complain = (error) => toast.set({ text: error.message, tone: "bad" });

export const useIsEditing = () => finishedEdits.use() < startedEdits;

/**
 * A job's answer, which follows the draft. The last `data` stays on show while it is `loading` again.
 * With `given` null nothing is asked. `delay` lets typing settle first.
 */
export function useJob(job, given = {}, { delay = 0, again = 0 } = {}) {
  const key = JSON.stringify([given, status.use().revision, finishedEdits.use(), again]);
  const [answer, setAnswer] = useState({});
  const running = useRef(Promise.resolve());
  useEffect(() => {
    if (given === null) return setAnswer({ key });
    let wanted = true;
    async function run() {
      await edits;
      const seen = startedEdits;
      if (!wanted) return;
      const result = await ask(job, given).then(
        (data) => ({ data }),
        (error) => ({ error: error.message }),
      );
      if (wanted && seen === startedEdits) setAnswer({ key, ...result });
    }
    // One at a time, so that a slow job does not pile up on the server.
    const timer = setTimeout(() => (running.current = running.current.then(run)), delay);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [key]);
  return { ...answer, loading: answer.key !== key };
}

export async function watch() {
  await refresh();
  setTimeout(watch, POLL_MS);
}

async function refresh() {
  const latest = await ask("status").catch(() => null);
  offline.set(!latest);
  const known = status.get();
  const isNews = latest && !(latest.revision < known?.revision) && JSON.stringify(latest) !== JSON.stringify(known);
  if (isNews) status.set(latest);
}
