import { useLayoutEffect, useState } from "./vendor/preact.js";

/** A value that outlives any one view. A component that calls `use` is drawn again when it changes. */
export function shared(value) {
  const listeners = new Set();
  return {
    get: () => value,
    set(next) {
      if (next === value) return;
      value = next;
      for (const listener of listeners) listener({});
    },
    use() {
      const [, redraw] = useState();
      useLayoutEffect(() => {
        listeners.add(redraw);
        return () => listeners.delete(redraw);
      }, []);
      return value;
    },
  };
}
