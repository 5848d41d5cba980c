// The page's own words. Each is written in English, which is also its key in `chinese.js`.

import { chinese } from "./chinese.js";
import { shared } from "./shared.js";

const plainer = new Map(Object.entries({ en: "English", zh: "Chinese", string: "text", integer: "whole number" }));

export const language = shared(localStorage.language ?? (navigator.language.startsWith("zh") ? "zh" : "en"));

/** `{name}` takes a value. In English, `one|many` goes by `n`. */
export function t(text, values = {}) {
  const forms = (language.get() === "zh" ? (chinese.get(text) ?? text) : text).split("|");
  return forms.at(values.n === 1 ? 0 : -1).replace(/\{(\w+)\}/g, (_, name) => values[name].toLocaleString());
}

/** One of the engine's fixed words, such as a status or a key. One that is not known here is shown as it is. */
export const word = (name) => (language.get() === "zh" ? chinese : plainer).get(name) ?? name.replaceAll("_", " ");
