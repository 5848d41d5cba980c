// Why a turn went as it did, step by step, with the fields as each step left them.

import { html, useEffect, useRef } from "../vendor/preact.js";
import { link } from "../places.js";
import { complain, edit, status, toast } from "../server.js";
import { language, t, word } from "../words.js";
import { Button, classes, Icon, Notice, Status } from "./basics.js";
import { trials } from "./facts.js";

const FILTER_TONES = { block: "bad", mask: "warn", tag: "info" };
const TRUTH_TONES = { yes: "good", unknown: "warn", error: "bad" };

const stepsOf = (turn) => turn.moments.filter((moment) => moment.kind === "step");

/** `at` is `{turn, step}`. Without a step, the turn's last is meant. */
export function Explanation({ turns, at, onMove, mocked = [] }) {
  const turn = turns[at.turn];
  const steps = stepsOf(turn);
  const step = at.step ?? steps.length - 1;
  const [previous, next] = neighbours(turns, at.turn, step);
  const list = useRef();
  useEffect(() => {
    if (at.step != null) list.current.querySelector(".current")?.scrollIntoView({ block: "nearest" });
  }, [at.turn, at.step]);
  return html`
    <section class="card explanation" aria-label=${t("Explanation")}>
      <header>
        <h2>${t("Turn {n}", { n: at.turn + 1 })}</h2>
        <span class="muted grow">${turn.at}</span>
        <${Button} icon="left" label=${t("Previous step")} disabled=${!previous} onClick=${() => onMove(previous)} />
        <${Button} icon="right" label=${t("Next step")} disabled=${!next} onClick=${() => onMove(next)} />
      </header>
      <div class="scrolls">
        ${turn.difference && html`<${Notice} tone="warn">${t("This account differs from what was recorded.")} ${turn.difference}<//>`}
        <ol class="moments" ref=${list}>
          ${turn.filters.length > 0 && html`<${Filters} filters=${turn.filters} />`}
          ${turn.moments.map((moment) => {
            const number = steps.indexOf(moment);
            if (moment.kind === "routed") return html`<${Routed} ...${moment} />`;
            if (number < 0)
              return html`<${Moment} mark=${html`<${Icon} name="info" />`}>
                <${Deed} deed=${moment} turn=${turn} mocked=${mocked}
              /><//>`;
            return html`
              <${Moment} mark=${number + 1} current=${number === step}>
                <button class="source" onClick=${() => onMove({ turn: at.turn, step: number })}>
                  <${Source} ...${moment} />
                </button>
                ${moment.did.map((deed) => html`<${Deed} deed=${deed} turn=${turn} step=${moment} mocked=${mocked} />`)}
              <//>
            `;
          })}
          <${Moment} mark=${html`<${Icon} name=${turn.status === "escalated" ? "person" : "yes"} />`}>
            <p><${Status} ...${turn} /> <span class="muted">${turn.detail}</span></p>
            ${turn.noRoute && html`<${Adopt} text=${turn.text} />`}
          <//>
        </ol>
        ${steps[step]?.fields.length > 0 && html`<${Fields} fields=${steps[step].fields} n=${step + 1} />`}
      </div>
    </section>
  `;
}

/** A step as written, with its kind set apart. */
export function Source({ source, says }) {
  const [, kind, rest] = source.match(/^(\w*):? ?(.*)$/s);
  const text = says[language.get()] ?? Object.values(says)[0] ?? rest.replace(", into: ", " → ");
  return html`<b class="kind">${word(kind)}</b> <span>${text}</span>`;
}

export const Truth = ({ truth }) => html`<span class="tag truth ${TRUTH_TONES[truth] ?? ""}">${word(truth)}</span>`;

export function Outcome({ status, value, rules, missing, error }) {
  if (status === "decided")
    return html`<code>${value}</code> <span class="muted whole">(${rules.join(", ") || word("otherwise")})</span>`;
  if (status === "undecided") return t("Undecided. It needs {fields}.", { fields: missing.join(", ") });
  return error ?? t("No rule matches.");
}

function neighbours(turns, turn, step) {
  const last = (number) => stepsOf(turns[number]).length - 1;
  return [
    step > 0 ? { turn, step: step - 1 } : turn > 0 && { turn: turn - 1, step: last(turn - 1) },
    step < last(turn) ? { turn, step: step + 1 } : turn + 1 < turns.length && { turn: turn + 1, step: 0 },
  ];
}

const Moment = ({ mark, current, children }) => html`
  <li class=${classes(current && "current")}>
    <span class="mark">${mark}</span>
    <div>${children}</div>
  </li>
`;

const Filters = ({ filters }) => html`
  <${Moment} mark=${html`<${Icon} name="filter" />`}>
    <p class="tags">
      <b>${t("Filters")}</b>
      ${filters.map(({ name, then }) => html`<span class="tag ${FILTER_TONES[then]}">${name} · ${word(then)}</span>`)}
    </p>
  <//>
`;

const Routed = ({ route, router, why }) => html`
  <${Moment} mark=${html`<${Icon} name="route" />`}>
    <p><b>${t("Route")}</b> <a href=${link("edit", { show: `routes ${route}` })}>${route}</a></p>
    <p class="muted">${word(router)}${why && `: ${why}`}</p>
  <//>
`;

function Deed({ deed, turn, step, mocked }) {
  switch (deed.kind) {
    case "decided":
      return html`<${Decided} deed=${deed} fields=${step?.fields ?? []} now=${turn.at.replace(" ", "T")} />`;
    case "tested":
      return html`<p><${Truth} truth=${deed.truth} /> <span class="muted">${deed.why}</span></p>`;
    case "called":
      return html`
        <div class="inset">
          <p>
            <code>${deed.call}</code>
            ${mocked.includes(deed.tool) && html`<span class="tag info">${t("mocked")}</span>`}
            ${deed.failure && html`<span class="tag bad">${word(deed.failure)}</span>`}
          </p>
          <p class="muted">→ <code>${deed.result}</code></p>
        </div>
      `;
    case "wrote":
      return html`<p class="wrote muted">
        <code>${deed.field} = ${deed.value}</code> ${!step && `(${word(deed.source)})`}
      </p>`;
    case "replied":
      return html`<blockquote>${deed.text}</blockquote>`;
    default:
      return html`<p class="muted">${deed.text}</p>`;
  }
}

function Decided({ deed, fields, now }) {
  // The table then opens with these facts in its form.
  const facts = Object.fromEntries(fields.map(({ name, fact }) => [name, fact]));
  const carry = () => trials.set(new Map(trials.get()).set(deed.table, { facts, now }));
  return html`
    <div class="inset verdicts">
      ${deed.more > 0 && html`<p class="muted">${t("{n} more rule is not shown.|{n} more rules are not shown.", { n: deed.more })}</p>`}
      ${deed.verdicts.map(
        ({ rule, truth, why }) => html`
          <div class="verdict">
            <${Truth} truth=${truth} />
            <p>
              <a href=${link("tables", { name: deed.table, rule })} onClick=${carry}>${rule}</a>
              <span class="muted">${why}</span>
            </p>
          </div>
        `,
      )}
      <p class="outcome">→ <${Outcome} ...${deed} /></p>
    </div>
  `;
}

const Fields = ({ fields, n }) => html`
  <table class="fields">
    <caption>
      ${t("Fields after step {n}", { n })}
    </caption>
    <tbody>
      ${fields.map(
        ({ name, value, source }) => html`
          <tr>
            <th scope="row">${name}</th>
            <td><code>${value}</code></td>
            <td><span class="tag">${word(source)}</span></td>
          </tr>
        `,
      )}
    </tbody>
  </table>
`;

function Adopt({ text }) {
  const added = (route) =>
    toast.set({ tone: "good", text: t("Added to the examples of {route}. It is not saved yet.", { route }) });
  const add = (route) => edit("add_example", { route, text }).then(() => added(route), complain);
  return html`
    <div class="inset" role="group" aria-label=${t("Make this message an example of:")}>
      <p>${t("Make this message an example of:")}</p>
      <p class="tags">
        ${status.get().routes.map((route) => html`<${Button} icon="plus" onClick=${() => add(route)}>${route}<//>`)}
      </p>
    </div>
  `;
}
