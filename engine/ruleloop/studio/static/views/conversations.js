// Conversations: search the recorded ones, and step through one.

import { html, useState } from "../vendor/preact.js";
import { Button, Empty, Icon, Notice, Search, Spinner, Status } from "../parts/basics.js";
import { Explanation } from "../parts/explanation.js";
import { SaveAsTest } from "../parts/keep.js";
import { Transcript } from "../parts/transcript.js";
import { link } from "../places.js";
import { ask, complain, toast, useJob } from "../server.js";
import { shared } from "../shared.js";
import { language, t, word } from "../words.js";

const KINDS = ["escalated", "no_route", "outcome_unknown", "waiting", "resolved", "blocked"];

const searched = shared("");

export function Conversations({ here, now }) {
  if (!now.hasStore) {
    return html`
      <${Empty} icon="conversations" title=${t("No conversations yet")}>
        <p>${t("Start the studio with the store that your agent records to.")}</p>
        <code>ruleloop studio RULESET --store sqlite:///PATH</code>
      <//>
    `;
  }
  const only = here.only ?? "";
  return here.session
    ? html`<${One} key=${here.session} session=${here.session} only=${only} />`
    : html`<${List} only=${only} />`;
}

function List({ only }) {
  const words = searched.use();
  const job = useJob("conversations", { words, only }, { delay: words ? 200 : 0 });
  const when = new Intl.DateTimeFormat(language.get(), { dateStyle: "medium", timeStyle: "short" });
  return html`
    <div class="toolbar">
      <${Search} label=${t("Search what was said")} value=${words} onInput=${searched.set} />
      <nav class="segments">
        ${["", ...KINDS].map(
          (kind) =>
            html`<a href=${link("conversations", { only: kind })} aria-current=${kind === only ? "true" : null}>
              ${kind ? word(kind) : t("all")}</a
            >`,
        )}
      </nav>
    </div>
    ${job.error && html`<${Notice} tone="bad">${job.error}<//>`} ${job.loading && !job.data && html`<${Spinner} />`}
    ${job.data?.found.length === 0 && html`<${Empty} icon="search" title=${t("No conversation found")} />`}
    ${
      job.data?.found.length > 0 &&
      html`<ul class="card sessions" aria-busy=${job.loading}>
        ${job.data.found.map(
          (each) => html`
            <li key=${each.session}>
              <a href=${link("conversations", { session: each.session, only })}>
                <span class="opening">${each.opening || html`<em>${t("withheld by a filter")}</em>`}</span>
                <span class="who muted">${[each.user, each.session].filter(Boolean).join(" · ")}</span>
                <span class="route">${each.route}</span>
                <${Status} ...${each} />
                <time class="muted">${when.format(each.updated * 1000)}</time>
              </a>
            </li>
          `,
        )}
      </ul>`
    }
    ${job.data?.more && html`<p class="muted">${t("These are the latest {n}. Search to find older ones.", { n: job.data.found.length })}</p>`}
  `;
}

function One({ session, only }) {
  const [settled, setSettled] = useState(0);
  const [chosen, setChosen] = useState();
  const job = useJob("conversation", { session }, { again: settled });
  if (job.error) return html`<${Notice} tone="bad">${job.error}<//>`;
  if (!job.data) return html`<${Spinner} />`;
  const { turns, user, unsettled } = job.data;
  const unrouted = turns.findLastIndex((turn) => turn.noRoute);
  const at = chosen ?? { turn: unrouted < 0 ? turns.length - 1 : unrouted };
  async function settle(call, happened) {
    await ask("settle", { session, call, happened }).then(
      () => toast.set({ tone: "good", text: t("Settled.") }),
      complain,
    );
    setSettled(settled + 1);
  }
  return html`
    ${unsettled.map(({ key, call }) => {
      const choices = html`<span class="tags">
        <${Button} onClick=${() => settle(key, true)}>${t("It happened")}<//>
        <${Button} onClick=${() => settle(key, false)}>${t("It did not happen")}<//>
      </span>`;
      return html`
        <${Notice} tone="warn" action=${choices}>
          <p>${t("Nobody knows how this call ended. Look on the other side, and say what you found.")}</p>
          <code>${call}</code>
        <//>
      `;
    })}
    <div class="talk">
      <section class="card chat" aria-label=${t("Chat")}>
        <header>
          <a class="button square" href=${link("conversations", { only })} aria-label=${t("All conversations")}>
            <${Icon} name="left"
          /></a>
          <h2 class="grow">${user ?? session} ${user && html`<span class="muted">${session}</span>`}</h2>
          <${SaveAsTest} job="keep_conversation" session=${session} turns=${turns} />
        </header>
        <${Transcript} turns=${turns} chosen=${at.turn} onChoose=${(turn) => setChosen({ turn })} />
      </section>
      ${turns.length > 0 && html`<${Explanation} turns=${turns} at=${at} onMove=${setChosen} />`}
    </div>
  `;
}
