// Edit: the forms, or one of the ruleset's files as text.

import { html } from "../vendor/preact.js";
import { Tabs } from "../parts/basics.js";
import { Editor } from "../parts/editor.js";
import { Forms } from "../parts/forms.js";
import { link } from "../places.js";
import { t } from "../words.js";

export function Edit({ here, now }) {
  const file = now.files.includes(here.file) && here.file;
  const tabs = [
    { title: t("Forms"), icon: "settings", href: link("edit"), current: !file },
    ...now.files.map((title) => ({
      title,
      icon: "file",
      href: link("edit", { file: title }),
      current: title === file,
      changed: now.changed.includes(title),
    })),
  ];
  return html`
    <${Tabs} tabs=${tabs} />
    ${file ? html`<${Editor} key=${file} file=${file} here=${here} />` : html`<${Forms} show=${here.show} />`}
  `;
}
