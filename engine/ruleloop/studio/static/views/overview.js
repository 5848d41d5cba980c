// Overview: the ruleset as a message meets it, with the recorded traffic on each path.

import { html, useMemo } from "../vendor/preact.js";
import { Icon, Notice, Pending } from "../parts/basics.js";
import { Source } from "../parts/explanation.js";
import { Wires } from "../parts/wires.js";
import { link, sourceLink } from "../places.js";
import { useJob } from "../server.js";
import { t, word } from "../words.js";

const SHOWN_KEYWORDS = 4;
const USE_ICONS = { table: "tables", tool: "tool", documents: "file" };

const walk = (steps) => steps.flatMap((step) => [step, ...step.blocks.flatMap((block) => walk(block.steps))]);

export function Overview({ now }) {
  const job = useJob("diagram");
  const traffic = useJob("traffic", now.hasStore && !now.errors.length ? {} : null);
  const total = traffic.data?.conversations;
  const count = (key) => (total ? (traffic.data.counts[key] ?? 0) : undefined);
  const wires = useMemo(() => job.data && wiresOf(job.data, (key) => count(key) / total), [job.data, traffic.data]);
  if (!job.data) return html`<${Pending} job=${job} />`;
  const { description, routes, uses } = job.data;
  const firstUse = ({ kind, name }) => wires.findIndex((wire) => wire.to === `${kind} ${name}`) >>> 0;
  return html`
    ${description && html`<p class="muted">${description}</p>`}
    ${traffic.error && html`<${Notice} tone="warn">${traffic.error}<//>`}
    ${total > 0 && html`<${Totals} total=${total} count=${count} />`}
    <div class="board">
      <${Wires} wires=${wires} />
      <section>
        <h2>${t("A message arrives")}</h2>
        <${Arrival} ruleset=${job.data} count=${count} />
      </section>
      <section>
        <h2>${t("Routes and their steps")}</h2>
        ${routes.map((route) => html`<${Route} route=${route} ruleset=${job.data} count=${count} total=${total} />`)}
      </section>
      <section>
        ${uses.length > 0 && html`<h2>${t("Tables and tools")}</h2>`}
        ${uses.toSorted((a, b) => firstUse(a) - firstUse(b)).map((use) => html`<${Use} use=${use} count=${count} />`)}
      </section>
    </div>
  `;
}

function wiresOf({ routes, fallback, onEscalate }, share) {
  const wire = (from, to, key, tone) => ({ from, to, share: share(key), tone });
  return routes.flatMap(({ name, steps, ...route }) => [
    ...(route.when || route.intent || route.examples || route.keywords.length || name === fallback
      ? [wire("routing", `route ${name}`, `route ${name}`)]
      : []),
    ...(name === onEscalate ? [wire("escalation", `route ${name}`, `route ${name}`, "warn")] : []),
    ...walk(steps).flatMap((step) => step.uses.map((use) => wire(step.key, use, step.key))),
  ]);
}

const Count = ({ n }) =>
  n !== undefined &&
  html`<span class="count" title=${t("{n} conversation|{n} conversations", { n })}>${n.toLocaleString()}</span>`;

const Bar = ({ share }) => html`<i class="bar" style=${{ "--share": share }}></i>`;

function Totals({ total, count }) {
  const tile = (title, n, only, tone) => html`
    <a class="card tile ${tone}" href=${link("conversations", { only })}>
      <span class="muted">${title}</span>
      <strong>${n.toLocaleString()} ${only && html`<small>${Math.round((100 * n) / total)}%</small>`}</strong>
      <${Bar} share=${n / total} />
    </a>
  `;
  return html`
    <div class="totals">
      ${tile(t("Latest conversations"), total, "", "")} ${tile(t("Resolved"), count("resolved"), "resolved", "good")}
      ${tile(t("Escalated"), count("escalated"), "escalated", "warn")}
      ${tile(t("Found no route"), count("no route"), "no_route", "bad")}
    </div>
    ${count("unread") > 0 && html`<${Notice} tone="warn">${t("{n} of them could not be read.", { n: count("unread") })}<//>`}
  `;
}

function Arrival({ ruleset: { filters, routers, fallback, onEscalate }, count }) {
  const filterCard = (title, scan) => {
    const own = filters.filter((filter) => (filter.scan.length ? filter.scan : ["input"]).includes(scan));
    return (
      own.length > 0 &&
      html`
        <div class="card node ${scan}">
          <h3><${Icon} name="filter" />${title}</h3>
          ${own.map(
            ({ name, then }) => html`
              <a class="line" href=${link("edit", { show: `filters ${name}` })}>
                <span class="text">${name}</span><span class="tag">${word(then)}</span>
                ${scan !== "output" && html`<${Count} n=${count(`filter ${name}`)} />`}
              </a>
            `,
          )}
        </div>
      `
    );
  };
  return html`
    ${filterCard(t("Filters"), "input")}
    <div class="card node">
      <h3 data-port="routing"><${Icon} name="route" />${t("Routing")}</h3>
      ${routers.map((name) => html`<p class="line"><span class="text">${word(name)}</span><${Count} n=${count(`router ${name}`)} /></p>`)}
      <a class="line" href=${link("conversations", { only: "no_route" })}>
        <span class="text muted">${word("no_route")} → ${fallback ?? word("escalated")}</span>
        <${Count} n=${count("no route")} />
      </a>
    </div>
    ${
      onEscalate &&
      html`
        <div class="card node">
          <h3 data-port="escalation"><${Icon} name="person" />${t("On escalation")}</h3>
        </div>
      `
    }
    ${filterCard(t("Filters on results"), "results")} ${filterCard(t("Filters on replies"), "output")}
  `;
}

function Route({ route, ruleset, count, total }) {
  const { name, keywords, examples, when, intent, interrupt, steps } = route;
  const more = keywords.length - SHOWN_KEYWORDS;
  return html`
    <article class="card node" aria-label=${name}>
      <h3 data-port="route ${name}">
        <a href=${link("edit", { show: `routes ${name}` })}>${name}</a>
        ${interrupt && html`<span class="tag info">${t("interrupts")}</span>`}
        ${name === ruleset.fallback && html`<span class="tag info">${word("fallback")}</span>`}
        <${Count} n=${count(`route ${name}`)} />
      </h3>
      <div class="tags triggers">
        ${when && html`<code title=${when}>${word("when")} ${when}</code>`}
        ${intent && html`<span class="muted">${intent}</span>`}
        ${keywords.slice(0, SHOWN_KEYWORDS).map((keyword) => html`<span class="tag">${keyword}</span>`)}
        ${more > 0 && html`<span class="tag">+${more}</span>`}
        ${examples > 0 && html`<span class="muted">${t("{n} example|{n} examples", { n: examples })}</span>`}
      </div>
      <${Steps} steps=${steps} count=${count} total=${total} />
    </article>
  `;
}

const Steps = ({ steps, count, total }) => html`
  <ol class="steps">
    ${steps.map((step) => {
      const n = count(`escalated at ${step.key}`);
      return html`
        <li>
          <a class="line" data-port=${step.key} href=${sourceLink(step)} title=${step.source}>
            <span class="text"><${Source} ...${step} /></span>
            ${n > 0 && html`<span class="tag warn">${t("{n} escalated", { n })}</span>`}
            ${total > 0 && html`<${Bar} share=${count(step.key) / total} />`}
            <${Count} n=${count(step.key)} />
          </a>
          ${step.blocks.map(
            (block) => html`
              <div class="branch">
                <span class="word">${word(block.word)}</span>
                <${Steps} steps=${block.steps} count=${count} total=${total} />
              </div>
            `,
          )}
        </li>
      `;
    })}
  </ol>
`;

function Use({ use, count }) {
  const key = `${use.kind} ${use.name}`;
  const about = {
    table: () => t("{n} rule|{n} rules", { n: use.rules }),
    tool: () => `${use.action} · ${use.sideEffect ? t("has side effects") : t("safe to repeat")}`,
    documents: () => t("documents"),
  };
  return html`
    <a
      class="card node follows ${use.kind}"
      data-port=${key}
      href=${use.kind === "table" ? link("tables", { name: use.name }) : sourceLink(use)}
    >
      <${Icon} name=${USE_ICONS[use.kind]} />
      <span class="text"><b>${use.name}</b><small class="muted">${about[use.kind]()}</small></span>
      ${use.kind !== "documents" && html`<${Count} n=${count(key)} />`}
    </a>
  `;
}
