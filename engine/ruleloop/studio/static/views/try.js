// Try it: a chat with the draft, beside its explanation.

import { html, useState } from "../vendor/preact.js";
import { Button, Empty, isEnter, Notice, Pending } from "../parts/basics.js";
import { Explanation } from "../parts/explanation.js";
import { Clock, Facts } from "../parts/facts.js";
import { SaveAsTest } from "../parts/keep.js";
import { Transcript } from "../parts/transcript.js";
import { ask, complain, useJob } from "../server.js";
import { shared } from "../shared.js";
import { t } from "../words.js";

const NO_CHAT = { turns: [], said: [] };

// Both last while the author goes to change a rule and comes back.
const chat = shared(NO_CHAT);
const settings = shared({ user: "", now: "", fields: {}, mocks: {}, live: false, online: false });

const update = (changes) => chat.set({ ...chat.get(), ...changes });

async function say(message) {
  update({ busy: true, sending: message.text });
  try {
    if (!chat.get().session) update({ ...(await ask("start_chat", settings.get())), settings: settings.get() });
    const answer = await ask("say", { session: chat.get().session, ...message });
    update({ ...answer, said: [...chat.get().said, message], at: { turn: answer.turns.length - 1 } });
    return true;
  } catch (error) {
    complain(error);
    if (!chat.get().turns.length) chat.set(NO_CHAT);
    return false;
  } finally {
    update({ busy: false, sending: null });
  }
}

async function runAgain() {
  const { said } = chat.get();
  chat.set(NO_CHAT);
  for (const message of said) if (!(await say(message))) break;
}

export function Try() {
  const setup = useJob("chat_setup");
  const [now, chosen] = [chat.use(), settings.use()];
  const [showsSettings, setShowsSettings] = useState(false);
  if (!setup.data) return html`<${Pending} job=${setup} />`;
  const isOutdated = now.turns.length > 0 && (now.digest !== setup.data.digest || now.settings !== chosen);
  // Saying it all again would repeat real side effects.
  const again =
    !chosen.live && html`<${Button} icon="again" disabled=${now.busy} onClick=${runAgain}>${t("Run it again")}<//>`;
  return html`
    <div class="talk">
      <section class="card chat" aria-label=${t("Chat")}>
        <header>
          <span class="grow tags">
            <span class="tag ${chosen.live ? "bad" : "info"}"> ${chosen.live ? t("Real tools") : t("Mock tools")}</span>
            ${setup.data.hasRemote && html`<span class="tag ${chosen.online ? "warn" : "info"}">${chosen.online ? t("Real models") : t("Models off")}</span>`}
          </span>
          <${SaveAsTest} job="keep_chat" ...${now} />
          <${Button} icon="plus" label=${t("New chat")} disabled=${now.busy} onClick=${() => chat.set(NO_CHAT)} />
          <${Button}
            icon="settings"
            label=${t("Chat settings")}
            aria-expanded=${showsSettings}
            onClick=${() => setShowsSettings(!showsSettings)}
          />
        </header>
        ${showsSettings && html`<${Settings} setup=${setup.data} chosen=${chosen} />`}
        <${Transcript}
          turns=${now.turns}
          chosen=${now.at?.turn}
          sending=${now.sending}
          onChoose=${(turn) => update({ at: { turn } })}
        >
          ${!now.turns.length && !now.busy && html`<${Starters} texts=${setup.data.starters} />`}
          ${now.turns.length > 0 && html`<${Waits} chat=${now} events=${setup.data.events} />`}
        <//>
        ${isOutdated && html`<${Notice} action=${again}>${t("This chat began before your latest change.")}<//>`}
        <${Composer} busy=${now.busy} />
      </section>
      ${
        now.turns.length
          ? html`<${Explanation}
              turns=${now.turns}
              at=${now.at}
              mocked=${now.mocked}
              onMove=${(at) => update({ at })}
            />`
          : html`<div class="card placeholder">
              <${Empty} icon="route" title=${t("Every reply explains itself")}>
                <p>${t("Filters, route, rules, calls and fields will show here.")}</p>
              <//>
            </div>`
      }
    </div>
  `;
}

const Starters = ({ texts }) => html`
  <${Empty} icon="conversations" title=${t("Write as a user would")}>
    <p>${t("The chat uses your unsaved changes, and is not recorded.")}</p>
    <p class="tags">${texts.map((text) => html`<${Button} onClick=${() => say({ text })}>${text}<//>`)}</p>
  <//>
`;

function Waits({ chat: { turns, sleeping, busy }, events }) {
  const [data, setData] = useState("");
  const awaitsEvent = turns.at(-1).reason === "event";
  return html`
    <p class="tags waits">
      ${sleeping && html`<${Button} disabled=${busy} onClick=${() => say({})}>${t("Skip the wait")}<//>`}
      ${awaitsEvent && events.map((event) => html`<${Button} disabled=${busy} onClick=${() => say({ event, data })}>${t("Send the event {event}", { event })}<//>`)}
      ${awaitsEvent && html`<input aria-label=${t("Its data, as JSON")} placeholder=${t("Its data, as JSON")} value=${data} onInput=${(event) => setData(event.target.value)} />`}
    </p>
  `;
}

function Composer({ busy }) {
  const [text, setText] = useState("");
  async function send(event) {
    event.preventDefault();
    if (busy || !text.trim()) return;
    setText("");
    if (!(await say({ text }))) setText((typed) => typed || text);
  }
  return html`
    <form class="composer" onSubmit=${send}>
      <textarea
        rows="1"
        aria-label=${t("Message")}
        placeholder=${t("Type a message")}
        value=${text}
        onInput=${(event) => setText(event.target.value)}
        onKeyDown=${(event) => isEnter(event) && send(event)}
      />
      <${Button} primary type="submit" icon="up" label=${t("Send")} disabled=${busy} />
    </form>
  `;
}

function Settings({ setup, chosen }) {
  const change = (changes) => settings.set({ ...chosen, ...changes });
  function toggle(key, label) {
    function onChange(event) {
      change({ [key]: event.target.checked });
      chat.set(NO_CHAT);
    }
    return html`
      <label class="switch wide">
        <input type="checkbox" checked=${chosen[key]} disabled=${chat.get().busy} onChange=${onChange} />${label}
      </label>
    `;
  }
  return html`
    <div class="settings">
      ${toggle("live", t("Call the real tools, with their side effects"))}
      ${setup.hasRemote && toggle("online", t("Ask the remote models, with their keys"))}
      <label class="field">
        <span>${t("User")}</span>
        <input
          value=${chosen.user}
          placeholder=${t("not set")}
          onInput=${(event) => change({ user: event.target.value })}
        />
      </label>
      <${Clock} value=${chosen.now} onChange=${(now) => change({ now })} />
      <${Facts} inputs=${setup.inputs} values=${chosen.fields} onChange=${(fields) => change({ fields })} />
      ${
        !chosen.live &&
        Object.entries(setup.mocks).map(
          ([tool, result]) => html`
            <label class="field wide">
              <span>${t("What {tool} returns, as JSON", { tool })}</span>
              <input
                class="mono"
                value=${chosen.mocks[tool] ?? result}
                onInput=${(event) => change({ mocks: { ...chosen.mocks, [tool]: event.target.value } })}
              />
            </label>
          `,
        )
      }
    </div>
  `;
}
