// The frame around every view: navigation, the state of the draft, and notices.

import { html, render, useEffect } from "./vendor/preact.js";
import { Button, Icon, Notice } from "./parts/basics.js";
import { link, place } from "./places.js";
import { complain, edit, offline, status, toast, useIsEditing, watch } from "./server.js";
import { shared } from "./shared.js";
import { Conversations } from "./views/conversations.js";
import { Edit } from "./views/edit.js";
import { Overview } from "./views/overview.js";
import { Review } from "./views/review.js";
import { Tables } from "./views/tables.js";
import { Try } from "./views/try.js";
import { language, t } from "./words.js";

const TOAST_MS = 5000;

const theme = shared(localStorage.theme);
const views = () => [
  { name: "overview", title: t("Overview"), View: Overview },
  { name: "try", title: t("Try it"), View: Try },
  { name: "tables", title: t("Tables"), View: Tables },
  { name: "edit", title: t("Edit"), View: Edit },
  { name: "conversations", title: t("Conversations"), View: Conversations },
  { name: "review", title: t("Review"), View: Review },
];

function App() {
  const [now, here, spoken, isOffline] = [status.use(), place.use(), language.use(), offline.use()];
  const current = views().find((each) => each.name === here.view) ?? views()[0];
  document.documentElement.lang = spoken === "zh" ? "zh-Hans" : "en";
  document.documentElement.style.colorScheme = theme.use() ?? "";
  if (!now) return null;
  document.title = `${current.title} · ${now.name}`;
  return html`
    <button class="skip" onClick=${() => document.querySelector("main").focus()}>${t("Skip to the page")}</button>
    <div class="brand">
      <img src="logo.svg" alt="" />
      <div><strong>${now.name}</strong><small>ruleloop studio</small></div>
    </div>
    <nav class="views">
      ${views().map(
        ({ name, title }) => html`
          <a href=${link(name)} aria-current=${name === current.name ? "page" : null}>
            <${Icon} name=${name} /><span>${title}</span>
            ${name === "review" && now.changed.length > 0 && html`<i class="dot"></i>`}
          </a>
        `,
      )}
    </nav>
    <${Preferences} />
    <header class="top">
      <h1>${current.title}</h1>
      <${Draft} now=${now} isReviewing=${current.name === "review"} />
    </header>
    <main key=${`${current.name} ${here.session}`} tabindex="-1" class=${current.name}>
      ${isOffline && html`<${Notice} tone="bad">${t("The studio has stopped. Start it again, and open its new link.")}<//>`}
      ${now.conflicts.map((file) => html`<${Conflict} file=${file} />`)}
      <${current.View} here=${here} now=${now} />
    </main>
    <${Toast} />
  `;
}

function Draft({ now, isReviewing }) {
  const isEditing = useIsEditing();
  const [errors, n] = [now.errors.length, now.changed.length];
  return html`
    <div class="draft">
      ${errors > 0 && html`<a class="tag bad" href=${link("review")}>${t("{n} error|{n} errors", { n: errors })}</a>`}
      <span class="state" role="status">
        ${isEditing ? t("Working…") : n ? t("{n} unsaved file|{n} unsaved files", { n }) : t("All saved")}
      </span>
      ${now.canUndo && html`<${Button} icon="undo" label=${t("Undo")} onClick=${() => edit("undo").catch(complain)} />`}
      ${n > 0 && !isReviewing && html`<a class="button primary" href=${link("review")}>${t("Review and save")}</a>`}
    </div>
  `;
}

function Conflict({ file }) {
  const takeTheirs = () => edit("discard", { file }).catch(complain);
  return html`
    <${Notice} tone="warn" action=${html`<${Button} onClick=${takeTheirs}>${t("Drop my changes to it")}<//>`}>
      ${t("{file} has changed on disk since you began to edit it, so your changes cannot be saved.", { file })}
    <//>
  `;
}

function Preferences() {
  const isDark = (theme.use() ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  const isChinese = language.use() === "zh";
  return html`
    <div class="preferences">
      <${Button} quiet icon="language" onClick=${() => language.set((localStorage.language = isChinese ? "en" : "zh"))}>
        ${isChinese ? "English" : "中文"}
      <//>
      <${Button}
        quiet
        icon=${isDark ? "sun" : "moon"}
        label=${isDark ? t("Light") : t("Dark")}
        onClick=${() => theme.set((localStorage.theme = isDark ? "light" : "dark"))}
      />
    </div>
  `;
}

function Toast() {
  const shown = toast.use();
  useEffect(() => {
    const timer = shown?.tone === "good" && setTimeout(() => toast.set(null), TOAST_MS);
    return () => clearTimeout(timer);
  }, [shown]);
  const close = html`<${Button} quiet icon="close" label=${t("Close")} onClick=${() => toast.set(null)} />`;
  return html`
    <div class="toast" role="alert">
      ${shown && html`<${Notice} tone=${shown.tone} action=${close}>${shown.text}<//>`}
    </div>
  `;
}

render(html`<${App} />`, document.body);
watch();
