// Review: what `check`, the tests and `diff` say about the draft, and the one way to save it.

import { html } from "../vendor/preact.js";
import { Button, classes, Finding, Icon, Notice, Spinner, Where } from "../parts/basics.js";
import { link } from "../places.js";
import { complain, edit, toast, useJob } from "../server.js";
import { t } from "../words.js";

const LINE_KINDS = { "+": "added", "-": "removed", "@": "gap" };

export function Review({ now }) {
  const [loads, hasChanges] = [!now.errors.length, now.changed.length > 0];
  const check = useJob("check");
  const tests = useJob("tests", loads ? {} : null);
  const impact = useJob("impact", loads && hasChanges ? {} : null);
  const changes = useJob("changes");
  const isWorking = check.loading || tests.loading || impact.loading;
  const hasFailures = tests.error || tests.data?.failed.length > 0 || tests.data?.errors.length > 0;
  const save = () =>
    edit("save", { revision: now.revision }).then(() => toast.set({ tone: "good", text: t("Saved.") }), complain);
  return html`
    <div class="card verdict-bar">
      <div class="grow">
        <h2>${hasChanges ? t("Before you save") : t("Nothing to save")}</h2>
        <p class="muted">${hasChanges ? now.changed.join(", ") : t("This is how the saved files stand.")}</p>
      </div>
      ${
        hasChanges &&
        html`
          <${Button} onClick=${() => edit("discard").catch(complain)}>${t("Discard changes")}<//>
          <${Button} primary disabled=${!loads || check.loading || tests.loading} onClick=${save}>
            ${hasFailures ? t("Save anyway") : t("Save")}<//
          >
        `
      }
    </div>
    <div class="reports" aria-busy=${isWorking}>
      <${Report} title=${t("Check")} job=${check} tell=${(findings) => tellCheck(findings, hasChanges)} />
      ${loads && html`<${Report} title=${t("Tests")} job=${tests} tell=${tellTests} />`}
      ${loads && hasChanges && html`<${Report} title=${t("Who is affected")} job=${impact} tell=${tellImpact} />`}
      ${changes.data?.map((change) => html`<${Change} ...${change} />`)}
    </div>
  `;
}

function Report({ title, job, tell }) {
  const { tone, summary, body } = job.loading ? {} : job.error ? { tone: "bad", summary: job.error } : tell(job.data);
  return html`
    <section class="card report" aria-label=${title}>
      <header class=${tone}>
        ${job.loading ? html`<${Spinner} />` : html`<${Icon} name=${tone} />`}
        <h2>${title}</h2>
        <span class="muted">${summary}</span>
      </header>
      <div class="stack">${body}</div>
    </section>
  `;
}

const listed = (findings) => findings.map((finding) => html`<${Finding} finding=${finding} />`);

function tellCheck(findings, hasChanges) {
  const n = findings.length;
  if (!n) return { tone: "good", summary: t("No errors or warnings") };
  if (findings[0].severity === "error")
    return { tone: "bad", summary: t("{n} error|{n} errors", { n }), body: listed(findings) };
  const older = findings.filter((finding) => hasChanges && !finding.new);
  const body = [
    listed(findings.filter((finding) => !older.includes(finding))),
    older.length > 0 &&
      html`<details>
        <summary>${t("There before your changes")} <span class="muted">${older.length}</span></summary>
        ${listed(older)}
      </details>`,
  ];
  return { tone: "warn", summary: t("{n} warning|{n} warnings", { n }), body };
}

function tellTests({ errors, passed, failed, notes }) {
  if (errors.length) return { tone: "bad", summary: t("The tests could not run"), body: listed(errors) };
  if (!passed && !failed.length) return { tone: "info", summary: t("There are none yet. Save a chat as a test.") };
  return {
    tone: failed.length ? "bad" : "good",
    summary: t("{passed} passed, {failed} failed", { passed, failed: failed.length }),
    body: [...failed.map((test) => html`<${Failure} test=${test} />`), ...notes.map((note) => html`<${Notice}>${note}<//>`)],
  };
}

/** After an empty line comes the whole story, which would push the other reports out of sight. */
function Failure({ test }) {
  const [wrong, ...story] = test.message.split("\n\n");
  return html`
    <${Notice} tone="bad">
      <p><b>${test.name}</b> <${Where} ...${test} /></p>
      <pre>${wrong}</pre>
      ${story.length > 0 && html`<details><summary>${t("Why?")}</summary><pre>${story.join("\n\n")}</pre></details>`}
    <//>
  `;
}

function tellImpact(impact) {
  if (!impact) return { tone: "info", summary: t("The saved files have errors, so there is nothing to compare with.") };
  const { runs, edits } = impact;
  const recorded = runs.find((run) => run.on === "conversations");
  const differs = runs.some((run) => run.affected);
  const quiet = edits.length
    ? t("Nothing that was run shows a difference, but other inputs may.")
    : t("No change for users");
  const summary = recorded?.affected
    ? t("{affected} of {total} recorded conversations would go differently", recorded)
    : differs
      ? t("Some inputs would get another answer")
      : quiet;
  const body = [
    ...runs
      .filter((run) => run.changes.length || run.doubts.length)
      .map((run) => html`<${Run} run=${run} isOpen=${run === recorded || !recorded?.affected} />`),
    edits.length > 0 &&
      html`<details open=${!differs}>
        <summary>${t("Written differently")}</summary>
        <ul>
          ${edits.map((text) => html`<li><code>${text}</code></li>`)}
        </ul>
      </details>`,
  ];
  return { tone: edits.length || differs ? "info" : "good", summary, body };
}

function Run({ run, isOpen }) {
  const titles = {
    conversations: t("Recorded conversations"),
    boundaries: t("Facts made up at the tables' boundaries"),
    words: t("Texts made of keywords and terms"),
  };
  return html`
    <details open=${isOpen}>
      <summary>${titles[run.on]} <span class="muted">${run.affected} / ${run.total}</span></summary>
      ${run.changes.map(
        ({ cause, count, examples }) => html`
          <h3>${cause.replace("->", "→")} <span class="tag info">${count}</span></h3>
          ${examples.map((example) => html`<${Example} ...${example} />`)}
        `,
      )}
      ${run.doubts.map(({ reason, count }) => html`<p class="muted">${t("{n} cannot be followed to the end: {reason}.", { n: count, reason })}</p>`)}
    </details>
  `;
}

function Example({ where, given, old, new: next }) {
  const session = where.match(/^session (.*), turn \d+$/s)?.[1];
  return html`
    <div class="example">
      <p>${given} ${session && html`<a class="where" href=${link("conversations", { session })}>${session}</a>`}</p>
      <p><span class="tag">${t("before")}</span> ${old}</p>
      <p><span class="tag info">${t("after")}</span> ${next}</p>
    </div>
  `;
}

const Change = ({ file, lines, more }) => html`
  <section class="card report" aria-label=${file}>
    <header>
      <${Icon} name="file" />
      <h2>${file}</h2>
    </header>
    <div class="lines">
      ${lines.map((line) => html`<div class=${classes(LINE_KINDS[line[0]])}>${line[0] === "@" ? t("line {n}", { n: line.match(/\+(\d+)/)[1] }) : line}</div>`)}
      ${more > 0 && html`<div class="gap">${t("{n} more", { n: more })}</div>`}
    </div>
  </section>
`;
