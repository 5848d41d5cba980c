// Where in the studio the page is: `#VIEW?KEY=VALUE`.

import { shared } from "./shared.js";

export const place = shared(read());
addEventListener("hashchange", () => place.set(read()));

export function link(view, details = {}) {
  const query = new URLSearchParams(Object.entries(details).filter(([, value]) => value != null && value !== ""));
  return query.size ? `#${view}?${query}` : `#${view}`;
}

export const sourceLink = ({ file, line }) => link("edit", { file, line });

function read() {
  const [view, query] = location.hash.slice(1).split("?");
  return { ...Object.fromEntries(new URLSearchParams(query)), view: view || "overview" };
}
