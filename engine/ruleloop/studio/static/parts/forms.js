// Keywords, examples, terms, replies and thresholds. The server says which there are.

import { html, useEffect, useRef, useState } from "../vendor/preact.js";
import { link } from "../places.js";
import { complain, edit, useJob } from "../server.js";
import { t, word } from "../words.js";
import { Icon, isEnter, Pending, Search, Where } from "./basics.js";

const SHOWN_ITEMS = 200;

const keyOf = ({ section, name }) => `${section} ${name}`;
const titleOf = ({ section, name }) => (section === "settings" ? word(name) : name);

export function Forms({ show }) {
  const job = useJob("forms");
  const [words, setWords] = useState("");
  if (!job.data) return html`<${Pending} job=${job} />`;
  const sought = words.trim().toLowerCase();
  const holds = (text) => text.toLowerCase().includes(sought);
  const found = job.data.filter(
    (group) => holds(group.name) || group.entries.some((entry) => [entry.value].flat().some(holds)),
  );
  const group = found.find((each) => keyOf(each) === show) ?? found[0];
  return html`
    <div class="forms">
      <nav class="outline">
        <${Search} label=${t("Find a word")} value=${words} onInput=${setWords} />
        <div>
          ${[...Map.groupBy(found, (each) => each.section)].map(
            ([section, groups]) => html`
              <h2>${word(section)}</h2>
              ${groups.map(
                (each) => html`
                  <a href=${link("edit", { show: keyOf(each) })} aria-current=${each === group ? "true" : null}>
                    ${titleOf(each)}${each.entries.some((entry) => entry.errors.length) && html`<i class="dot bad"></i>`}
                  </a>
                `,
              )}
            `,
          )}
        </div>
      </nav>
      ${
        group &&
        html`
          <section class="card form" key=${keyOf(group)}>
            <header>
              <h2 class="grow">${titleOf(group)}</h2>
              <${Where} ...${group} />
            </header>
            ${group.entries.map((entry) => html`<${Entry} key=${entry.id} entry=${entry} prefers=${holds} />`)}
            ${group.termFiles.map(
              (file) => html`
                <div class="entry">
                  <span class="label">${t("More terms")}</span><a href=${link("edit", { file })}>${file}</a>
                </div>
              `,
            )}
          </section>
        `
      }
    </div>
  `;
}

function Entry({ entry, prefers }) {
  const [refusal, setRefusal] = useState();
  const note = entry.note.split(" ").map(word).join(" · ");
  const label = [word(entry.label), note].filter(Boolean).join(" · ");
  const box = useRef();
  // Leaving an entry sends it, so its refusal may come just before, or after, the author turns to another view.
  const announce = (message) => complain({ message: `${label}: ${message}` });
  const refuse = ({ message }) => (box.current ? setRefusal(message) : announce(message));
  useEffect(() => () => refusal && !box.current?.isConnected && announce(refusal), [refusal]);
  const send = (job, given) => edit(job, { id: entry.id, ...given }).then(() => (setRefusal(), true), refuse);
  const errors = refusal ? [refusal] : entry.errors;
  return html`
    <div class="entry" ref=${box}>
      <span class="label">${word(entry.label)}<small class="muted">${note}</small></span>
      <div>
        <${entry.kind === "list" ? Items : Text}
          entry=${entry}
          label=${label}
          send=${send}
          prefers=${prefers}
          isWrong=${errors.length > 0}
        />
        ${entry.uses > 1 && html`<small class="muted">${t("Shared: a change applies in {n} places.", { n: entry.uses })}</small>`}
        ${errors.map((error) => html`<p class="problem" role="alert">${error}</p>`)}
      </div>
    </div>
  `;
}

function Text({ entry, label, send, isWrong }) {
  const [text, setText] = useState(entry.value);
  const known = useRef(entry.value);
  useEffect(() => {
    if (entry.value === known.current) return;
    known.current = entry.value;
    setText(entry.value);
  }, [entry]);
  function commit({ target: { value } }) {
    const was = known.current;
    if (value === was) return;
    known.current = value;
    send("set_entry", { text: value, was }).then((done) => done || (known.current = was));
  }
  function onKeyDown(event) {
    if (event.key === "Escape") setText(entry.value);
    if (!isEnter(event)) return;
    event.preventDefault();
    commit(event);
  }
  return html`
    <textarea
      rows="1"
      class=${entry.kind}
      aria-label=${label}
      aria-invalid=${isWrong}
      value=${text}
      spellcheck=${entry.kind === "text"}
      placeholder=${entry.default ? t("default: {value}", { value: entry.default }) : t("not set")}
      onInput=${(event) => setText(event.target.value)}
      onKeyDown=${onKeyDown}
      onBlur=${commit}
    />
  `;
}

function Items({ entry, label, send, prefers }) {
  const input = useRef();
  const items = (entry.value.length > SHOWN_ITEMS ? entry.value.filter(prefers) : entry.value).slice(0, SHOWN_ITEMS);
  async function add() {
    const field = input.current;
    const text = field.value;
    field.value = "";
    if (text.trim() && !(await send("add_item", { text }))) field.value ||= text;
  }
  function remove(text) {
    input.current.focus();
    send("remove_item", { text });
  }
  return html`
    <div class="items">
      ${items.map(
        (text) => html`
          <span class="item">
            ${text}<button aria-label=${t("Remove {text}", { text })} onClick=${() => remove(text)}>
              <${Icon} name="close" />
            </button>
          </span>
        `,
      )}
      ${entry.value.length > items.length && html`<span class="muted">${t("{n} more", { n: entry.value.length - items.length })}</span>`}
      <input
        key="new"
        ref=${input}
        aria-label=${label}
        placeholder=${t("Add one, then press Enter")}
        onKeyDown=${(event) => isEnter(event) && add()}
        onBlur=${add}
      />
    </div>
  `;
}
