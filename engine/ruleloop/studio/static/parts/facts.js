// A form for the values of fields. The server fits what is typed to each field's type.

import { html } from "../vendor/preact.js";
import { shared } from "../shared.js";
import { t, word } from "../words.js";
import { classes } from "./basics.js";

const EXAMPLES = { date: "2027-03-02", datetime: "2027-03-02T09:00", array: '["a", "b"]', object: '{"key": 1}' };

/** What was last tried on each table, as `{facts, now}`. */
export const trials = shared(new Map());

const asText = (value) => (value == null ? "" : typeof value === "string" ? value : JSON.stringify(value));

export function Facts({ inputs, values, missing = [], onChange }) {
  function change(name, value) {
    const { [name]: _, ...others } = values;
    onChange(value === "" ? others : { ...others, [name]: value });
  }
  return inputs.map(({ name, kind, choices, default: fallback }) => {
    const options = kind === "boolean" ? [true, false] : choices;
    const bound = { value: asText(values[name]), onInput: (event) => change(name, event.target.value) };
    return html`
      <label key=${name} class=${classes("field", missing.includes(name) && "missing")}>
        <span>${name}</span>
        ${
          options.length
            ? html`<select aria-label=${name} ...${bound}>
                <option value="">
                  ${fallback === null ? t("not set") : t("default: {value}", { value: asText(fallback) })}
                </option>
                ${options.map((option) => html`<option>${asText(option)}</option>`)}
              </select>`
            : html`<input
                ...${bound}
                placeholder=${asText(fallback) || EXAMPLES[kind] || word(kind)}
                spellcheck=${false}
              />`
        }
      </label>
    `;
  });
}

export const Clock = ({ value, onChange }) => html`
  <label class="field">
    <span>${t("The time now")}</span>
    <input
      value=${value}
      placeholder=${t("now, or 2027-03-02T09:00")}
      onInput=${(event) => onChange(event.target.value)}
    />
  </label>
`;
