// The small pieces that every view is made of.

import { html } from "../vendor/preact.js";
import { sourceLink } from "../places.js";
import { status } from "../server.js";
import { t, word } from "../words.js";
import { icons } from "./icons.js";

const STATUS_TONES = { resolved: "good", waiting: "info", escalated: "warn", blocked: "bad" };

export const classes = (...names) => names.filter(Boolean).join(" ");

/** Enter, unless it only ends the composing of a Chinese word. */
export const isEnter = (event) => event.key === "Enter" && !event.isComposing && !event.shiftKey;

export const Icon = ({ name }) =>
  html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${icons[name]} /></svg>`;

/** One with a `label` shows only its icon. */
export function Button({ icon, label, primary, quiet, children, ...rest }) {
  const style = classes("button", primary && "primary", quiet && "quiet", label && "square");
  return html`
    <button type="button" class=${style} aria-label=${label} title=${label} ...${rest}>
      ${icon && html`<${Icon} name=${icon} />`}${children}
    </button>
  `;
}

export const Notice = ({ tone = "info", action, children }) => html`
  <div class="notice ${tone}">
    <${Icon} name=${tone} />
    <div>${children}</div>
    ${action}
  </div>
`;

export const Empty = ({ icon, title, children }) => html`
  <div class="empty">
    <${Icon} name=${icon} />
    <h2>${title}</h2>
    ${children}
  </div>
`;

export const Spinner = () => html`<div class="spinner" role="progressbar" aria-label=${t("Working…")}></div>`;

export const Status = ({ status, reason }) => html`
  <span class="tag ${STATUS_TONES[status] ?? ""}">${word(status)}${reason && ` · ${word(reason)}`}</span>
`;

export const Search = ({ label, value, onInput }) => html`
  <label class="search">
    <${Icon} name="search" />
    <input
      type="search"
      aria-label=${label}
      placeholder=${label}
      value=${value}
      onInput=${(event) => onInput(event.target.value)}
    />
  </label>
`;

/** Links, one of which is `current`. */
export const Tabs = ({ tabs }) => html`
  <nav class="tabs">
    ${tabs.map(
      ({ href, current, icon, title, changed }) => html`
        <a href=${href} aria-current=${current ? "true" : null}>
          <${Icon} name=${icon} />${title}${changed && html`<i class="dot"></i>`}
        </a>
      `,
    )}
  </nav>
`;

export function Where({ file, line, cell }) {
  const text = `${file}:${cell || line}`;
  if (!status.get().files.includes(file)) return html`<span class="where">${text}</span>`;
  return html`<a class="where" href=${sourceLink({ file, line })}>${text}</a>`;
}

export const Finding = ({ finding, action }) => html`
  <${Notice} tone=${finding.severity === "error" ? "bad" : "warn"} action=${action}>
    <p>${finding.new && html`<span class="tag info">${t("new")}</span> `}${finding.message}</p>
    <p class="muted">${finding.hint} <${Where} ...${finding} /></p>
  <//>
`;

/** What stands in for a view while its job has no answer. */
export function Pending({ job }) {
  if (!job.error) return html`<${Spinner} />`;
  const { errors } = status.get();
  return html`
    <div class="stack">
      ${
        errors.length
          ? html`<h2>${t("Mend these errors first")}</h2>
              ${errors.map((finding) => html`<${Finding} finding=${finding} />`)}`
          : html`<${Notice} tone="bad">${job.error}<//>`
      }
    </div>
  `;
}
