// Tables: a grid to edit, and a form whose facts light up the rules.

import { html, useMemo, useState } from "../vendor/preact.js";
import { Button, Empty, Finding, Notice, Pending, Search, Tabs } from "../parts/basics.js";
import { Outcome, Truth } from "../parts/explanation.js";
import { Clock, Facts, trials } from "../parts/facts.js";
import { Grid } from "../parts/grid.js";
import { link } from "../places.js";
import { complain, edit, useJob } from "../server.js";
import { t } from "../words.js";

const SHOWN_MARKS = 20;
const OUTCOME_TONES = { decided: "good", undecided: "warn", no_match: "warn", error: "bad" };

const policies = () => ({
  first: t("The first rule that matches gives the answer."),
  unique: t("All rules that match must agree."),
  all: t("The answer lists every rule that matches."),
  sum: t("The answers of the rules that match are added up."),
  min: t("The smallest answer wins."),
  max: t("The largest answer wins."),
  count: t("The answer is how many rules match."),
});

export function Tables({ here, now }) {
  const name = now.tables.includes(here.name) ? here.name : now.tables[0];
  if (now.malformed) return html`<${Pending} job=${{ error: true }} />`;
  if (!name) {
    return html`<${Empty} icon="tables" title=${t("No tables yet")}>
      <p>${t("Add one under “knowledge” in the YAML.")}</p><//
    >`;
  }
  const tabs = now.tables.map((title) => ({
    title,
    icon: "tables",
    href: link("tables", { name: title }),
    current: title === name,
  }));
  return html`<${Tabs} tabs=${tabs} /><${Loader} key=${name} name=${name} rule=${here.rule} />`;
}

function Loader({ name, rule }) {
  const job = useJob("table", { name });
  return job.data ? html`<${Table} table=${job.data} rule=${rule} />` : html`<${Pending} job=${job} />`;
}

function Table({ table, rule }) {
  const { name } = table;
  const [words, setWords] = useState("");
  const [cursor, setCursor] = useState(() => cursorAt(table, rule));
  const [, redraw] = useState();
  const rows = useMemo(() => [...table.rows, table.otherwise ?? table.columns.map(() => "")], [table]);
  const shown = useMemo(() => {
    const sought = words.trim().toLowerCase();
    return [...rows.keys()].filter((row) => !sought || rows[row].some((text) => text.toLowerCase().includes(sought)));
  }, [rows, words]);
  const marks = useJob("table_marks", { name }).data ?? [];
  const trial = trials.use().get(name);
  const facts = Object.fromEntries(table.inputs.map((input) => [input.name, lookUp(trial?.facts, input.name)]));
  const setTrial = (next) => trials.set(new Map(trials.get()).set(name, next));
  const tried = useJob("try_facts", trial ? { name, facts, now: trial.now } : null, { delay: 150 });
  const verdicts = tried.data?.verdicts ?? {};
  const fired = useMemo(() => Object.keys(verdicts).find((row) => verdicts[row].truth === "yes"), [tried.data]);
  // The cursor is never on a rule that the search hides, or a button would act on one that nobody sees.
  const at = {
    row: shown.find((row) => row >= cursor.row) ?? shown.at(-1) ?? table.rows.length,
    column: Math.min(cursor.column, table.columns.length - 1),
  };

  function editCell({ row, column, text, was }) {
    rows[row] = was.with(column, text.trim()); // Shown at once, until the server's own version comes.
    redraw({});
    edit("edit_cell", { name, row, column, text, was }).catch(complain);
  }
  function editRow(action, step) {
    const row = Math.min(at.row, table.rows.length - 1);
    if (step) setWords("");
    setCursor(at);
    edit("edit_row", { name, row, action, was: rows[row] }).then(() => setCursor({ ...at, row: row + step }), complain);
  }
  function tryWitness({ witness, now, row }) {
    setTrial({ facts: witness, now: table.readsClock ? now : "" });
    if (row !== null) setCursor({ ...at, row });
  }
  const isRule = at.row < table.rows.length;
  return html`
    <div class="workbench">
      <section class="card sheet">
        <header>
          <${Search} label=${t("Find a rule")} value=${words} onInput=${setWords} />
          <span class="grow"></span>
          ${
            table.editable &&
            html`
              <${Button}
                icon="plus"
                disabled=${!table.rows.length}
                title=${t("Starts as a copy of the chosen rule")}
                onClick=${() => editRow("copy", 1)}
              >
                ${t("Add a rule")}<//
              >
              <${Button}
                icon="up"
                label=${t("Move up")}
                disabled=${!isRule || at.row === 0}
                onClick=${() => editRow("up", -1)}
              />
              <${Button}
                icon="down"
                label=${t("Move down")}
                disabled=${at.row >= table.rows.length - 1}
                onClick=${() => editRow("down", 1)}
              />
              <${Button}
                icon="bin"
                label=${t("Remove the rule")}
                disabled=${!isRule || table.rows.length < 2}
                onClick=${() => editRow("remove", 0)}
              />
            `
          }
        </header>
        ${!table.editable && html`<${Notice}>${t("Edit {file} in Excel. It is shown here again whenever Excel saves it.", table)}<//>`}
        <${Grid}
          table=${table}
          rows=${rows}
          shown=${shown}
          cursor=${useMemo(() => at, [cursor, at.row, at.column])}
          onCursor=${setCursor}
          onEdit=${editCell}
          marks=${Map.groupBy(marks, (mark) => mark.row)}
          verdicts=${verdicts}
          reveal=${rule ? at.row : Number(fired)}
        />
        ${verdicts[at.row]?.why && html`<p class="reason"><${Truth} truth=${verdicts[at.row].truth} /> ${verdicts[at.row].why}</p>`}
        <footer class="muted">
          <span>${table.description} ${policies()[table.hit]}</span>
          <span>${t("{n} rule|{n} rules", { n: table.rows.length })} · ${table.file}</span>
        </footer>
      </section>
      <aside>
        <section class="card trial" aria-label=${t("Try some facts")}>
          <header>
            <h2 class="grow">${t("Try some facts")}</h2>
            ${trial && html`<${Button} quiet onClick=${() => setTrial(undefined)}>${t("Clear")}<//>`}
          </header>
          <div class="stack">
            <${Facts}
              inputs=${table.inputs}
              values=${facts}
              missing=${tried.data?.missing}
              onChange=${(facts) => setTrial({ ...trial, facts })}
            />
            ${table.readsClock && html`<${Clock} value=${trial?.now ?? ""} onChange=${(now) => setTrial({ facts, now })} />`}
            <div role="status" aria-busy=${tried.loading}>
              ${tried.error && html`<${Notice} tone="bad">${tried.error}<//>`}
              ${tried.data && html`<${Notice} tone=${OUTCOME_TONES[tried.data.status]}><${Outcome} ...${tried.data} /><//>`}
              ${!trial && html`<p class="muted">${t("The rule that fires lights up, and so do the cells that fail above it.")}</p>`}
            </div>
          </div>
        </section>
        ${marks
          .slice(0, SHOWN_MARKS)
          .map(
            (mark) => html`
              <${Finding}
                finding=${mark}
                action=${mark.witness && html`<${Button} icon="try" onClick=${() => tryWitness(mark)}>${t("Try these facts")}<//>`}
              />
            `,
          )}
        ${marks.length > SHOWN_MARKS && html`<a href=${link("review")}>${t("{n} more", { n: marks.length - SHOWN_MARKS })}</a>`}
      </aside>
    </div>
  `;
}

/** A rule without a name is called `rule 3` or `row 7`. */
function cursorAt({ columns, rows, numbers }, rule = "") {
  const [name, when] = ["name", "when"].map((role) => columns.findIndex((column) => column.role === role));
  const named = rule ? rows.findIndex((cells) => cells[name] === rule) : -1;
  return {
    row: Math.max(0, named < 0 ? numbers.indexOf(Number(rule.split(" ")[1])) : named),
    column: Math.max(0, when),
  };
}

/** Facts may have dotted keys, or nested ones. */
function lookUp(facts, name) {
  if (facts?.[name] !== undefined) return facts[name] ?? undefined;
  const dot = name.lastIndexOf(".");
  return dot < 0 ? undefined : lookUp(facts, name.slice(0, dot))?.[name.slice(dot + 1)];
}
