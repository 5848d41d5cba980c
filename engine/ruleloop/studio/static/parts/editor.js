// A file as text, in CodeMirror, with what `check` says in place. Typing goes to the draft after a short pause.

import { html, useEffect, useLayoutEffect, useRef, useState } from "../vendor/preact.js";
import { complain, edit, useJob } from "../server.js";
import { t } from "../words.js";
import { Finding, Notice, Spinner } from "./basics.js";

const PAUSE_MS = 350;

export function Editor({ file, here }) {
  const [library, setLibrary] = useState();
  const source = useJob("read_text", { file });
  useEffect(() => void import("../vendor/codemirror.js").then(setLibrary), []);
  if (source.error) return html`<${Notice} tone="bad">${source.error}<//>`;
  if (!library || !source.data) return html`<${Spinner} />`;
  return html`<${Pane} library=${library} file=${file} source=${source.data} here=${here} />`;
}

function Pane({ library, file, source, here }) {
  const parent = useRef();
  const editor = useRef();
  const checked = useJob("check_text", { file }).data;
  useLayoutEffect(() => {
    editor.current = open(library, parent.current, file, source);
    return editor.current.close;
  }, []);
  useEffect(() => editor.current.follow(source), [source]);
  useEffect(() => checked && editor.current.mark(checked), [checked, source]);
  useEffect(() => here.line && editor.current.goTo(Number(here.line)), [here]);
  return html`
    <div class="card editor" ref=${parent}></div>
    <div class="stack findings">
      ${checked?.findings.map((finding) => html`<${Finding} finding=${finding} />`)}
      ${checked?.findings.length === 0 && html`<${Notice} tone="good">${t("No problems in this file.")}<//>`}
    </div>
  `;
}

function open(cm, parent, file, { text, version }) {
  let pause = null;
  const view = new cm.EditorView({
    parent,
    doc: text,
    extensions: [
      cm.lintGutter(),
      cm.lineNumbers(),
      cm.history(),
      cm.highlightActiveLine(),
      cm.keymap.of([...cm.defaultKeymap, ...cm.historyKeymap, ...cm.searchKeymap]),
      cm.EditorView.contentAttributes.of({ "aria-label": file }),
      cm.EditorView.domEventHandlers({ blur: flush }),
      cm.EditorView.updateListener.of((update) => {
        if (!update.docChanged || update.transactions.some((each) => each.isUserEvent("reload"))) return;
        clearTimeout(pause);
        pause = setTimeout(flush, PAUSE_MS);
      }),
      /\.ya?ml$/i.test(file) ? [cm.yaml(), cm.syntaxHighlighting(colours(cm))] : [],
    ],
  });
  const lineAt = (number) => view.state.doc.line(Math.max(1, Math.min(number || 1, view.state.doc.lines)));

  function flush() {
    if (pause === null) return;
    clearTimeout(pause);
    pause = null;
    const text = view.state.doc.toString();
    edit("write_text", () => ({ file, text, version })).then((written) => (version = written.version), complain);
  }
  addEventListener("pagehide", flush);

  return {
    follow(source) {
      if (pause !== null || source.version === version) return;
      version = source.version;
      const anchor = Math.min(view.state.selection.main.anchor, source.text.length);
      view.dispatch({
        changes: { from: 0, to: view.state.doc.length, insert: source.text },
        selection: { anchor },
        userEvent: "reload",
        annotations: cm.Transaction.addToHistory.of(false), // Ctrl-Z must not take back what another program saved.
      });
    },
    mark(checked) {
      if (pause !== null || checked.version !== version) return;
      const diagnostics = checked.findings.map(({ line, column, length, cell, severity, message, hint }) => {
        const { from, to, text } = lineAt(line);
        // The engine counts characters, and the editor halves of them.
        const offset = (characters) => from + [...text].slice(0, characters).join("").length;
        const span = cell ? { from, to } : { from: offset(column - 1), to: offset(column - 1 + length) };
        return { ...span, severity, message: `${message} ${hint}` };
      });
      view.dispatch(cm.setDiagnostics(view.state, diagnostics));
    },
    goTo(number) {
      const anchor = lineAt(number).from;
      view.dispatch({ selection: { anchor }, effects: cm.EditorView.scrollIntoView(anchor, { y: "center" }) });
      view.focus();
    },
    close() {
      flush();
      removeEventListener("pagehide", flush);
      view.destroy();
    },
  };
}

const colours = ({ HighlightStyle, tags }) =>
  HighlightStyle.define([
    { tag: tags.propertyName, color: "var(--accent-text)" },
    { tag: [tags.string, tags.special(tags.string)], color: "var(--good)" },
    { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
    { tag: [tags.punctuation, tags.separator, tags.bracket], color: "var(--muted)" },
  ]);
