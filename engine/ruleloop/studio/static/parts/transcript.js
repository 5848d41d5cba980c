// A conversation as its two sides saw it.

import { html, useEffect, useRef } from "../vendor/preact.js";
import { t, word } from "../words.js";
import { classes, Status } from "./basics.js";

export function Transcript({ turns, chosen, onChoose, sending, children }) {
  const list = useRef();
  useEffect(() => {
    list.current.querySelector(sending ? ".sending" : ".chosen")?.scrollIntoView({ block: "nearest" });
  }, [chosen, turns.length, sending]);
  return html`
    <div class="transcript" ref=${list} role="log">
      ${turns.map(
        (turn, at) => html`
          <div class=${classes("turn", at === chosen && "chosen")} onClick=${() => onChoose(at)}>
            ${
              turn.cause === "message"
                ? html`<p class="bubble user">${turn.text || html`<em>${t("withheld by a filter")}</em>`}</p>`
                : html`<p class="aside">${word(turn.cause)} ${turn.cause === "event" && turn.name}</p>`
            }
            ${turn.reply && html`<p class="bubble agent">${turn.reply}</p>`}
            <button class="why" aria-pressed=${at === chosen}>
              <${Status} ...${turn} /><span>${turn.route}</span><span class="hint">${t("Why?")}</span>
            </button>
          </div>
        `,
      )}
      ${sending && html`<div class="turn sending"><p class="bubble user">${sending}</p></div>`} ${children}
    </div>
  `;
}
