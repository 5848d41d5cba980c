// A table's grid. Of a long one, only the rows in sight are drawn.

import { html, useEffect, useLayoutEffect, useRef, useState } from "../vendor/preact.js";
import { useJob } from "../server.js";
import { t, word } from "../words.js";
import { classes, Icon, isEnter } from "./basics.js";

const ROW_PIXELS = 38;
const SPARE_ROWS = 10;
const LONG = 200;
const MEASURED_ROWS = 300;
const HEADING_LETTERS = 6;

/**
 * `rows` ends with `otherwise`, and `shown` lists the ones to draw. `cursor` is `{row, column}`, and `reveal` a row to
 * scroll to. `marks` and `verdicts` go by row.
 */
export function Grid({ table, rows, shown, cursor, onCursor, onEdit, marks, verdicts, reveal }) {
  const box = useRef();
  const [top, setTop] = useState(0);
  const [typing, setTyping] = useState(null);
  const isLong = shown.length > LONG;
  const first = isLong ? Math.max(0, Math.floor(top / ROW_PIXELS) - SPARE_ROWS) : 0;
  const drawn = isLong ? shown.slice(first, first + Math.ceil(innerHeight / ROW_PIXELS) + 2 * SPARE_ROWS) : shown;
  const isOtherwise = (row) => row === rows.length - 1;
  const canEdit = ({ row, column }) => (isOtherwise(row) ? table.columns[column].role === "then" : table.editable);

  function scrollTo(row) {
    const [grid, y] = [box.current, shown.indexOf(row) * ROW_PIXELS];
    if (isLong && y >= 0)
      grid.scrollTop = Math.min(y, Math.max(grid.scrollTop, y + 2 * ROW_PIXELS - grid.clientHeight));
    else if (grid.scrollHeight > grid.clientHeight)
      grid.querySelector(`[data-row="${row}"]`)?.scrollIntoView({ block: "nearest" });
  }
  useLayoutEffect(() => scrollTo(cursor.row), [cursor]);
  useEffect(() => scrollTo(reveal), [reveal]);
  useLayoutEffect(() => {
    if (document.activeElement === box.current)
      box.current.querySelector(".cursor")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }, [cursor]);

  function move(down, across) {
    const clamp = (value, length) => Math.max(0, Math.min(length - 1, value));
    onCursor({
      row: shown[clamp(shown.indexOf(cursor.row) + down, shown.length)] ?? 0,
      column: clamp(cursor.column + across, table.columns.length),
    });
  }
  function begin(cell, text = rows[cell.row][cell.column]) {
    if (canEdit(cell) && shown.includes(cell.row)) setTyping({ ...cell, text, was: rows[cell.row] });
  }
  function finish(text, across) {
    setTyping(null);
    if (text !== null && text !== typing.was[typing.column]) onEdit({ ...typing, text });
    if (across === undefined) return;
    box.current.focus();
    move(0, across);
  }
  function onKeyDown(event) {
    if (event.target !== box.current || event.ctrlKey || event.metaKey || event.altKey) return;
    const moves = {
      ArrowUp: [-1, 0],
      ArrowDown: [1, 0],
      ArrowLeft: [0, -1],
      ArrowRight: [0, 1],
      PageUp: [-15, 0],
      PageDown: [15, 0],
      Home: [-Infinity, 0],
      End: [Infinity, 0],
    };
    if (moves[event.key]) move(...moves[event.key]);
    else if (event.key === "Enter" || event.key === "F2") begin(cursor);
    else if (event.key === "Delete" || event.key === "Backspace") begin(cursor, "");
    else if (event.key.length === 1) begin(cursor, event.key);
    else return;
    event.preventDefault();
  }

  function Cell(row, column, text) {
    const isCursor = row === cursor.row && column === cursor.column;
    const isTyping = row === typing?.row && column === typing.column;
    const { role } = table.columns[column];
    const error = marks.get(row)?.find((mark) => mark.column === column && mark.severity === "error");
    const failed = verdicts[row]?.failed.includes(column);
    const isLabel = isOtherwise(row) && column === table.columns.findIndex((each) => each.role === "when");
    return html`
      <div
        role="gridcell"
        id=${isCursor ? "cursor" : null}
        aria-selected=${isCursor}
        aria-invalid=${!!error}
        title=${error?.message}
        class=${classes("cell", role, isCursor && "cursor", failed && "failed", isTyping && "typing")}
        onClick=${() => !isTyping && (isCursor ? begin({ row, column }) : onCursor({ row, column }))}
      >
        ${isLabel ? html`<em>${word("otherwise")}</em>` : html`<span>${text}</span>`}
        ${isTyping && html`<${CellEditor} table=${table} cell=${typing} onFinish=${finish} />`}
      </div>
    `;
  }
  function Row(row) {
    const [verdict, mark] = [verdicts[row], marks.get(row)?.[0]];
    const icon = mark ? (mark.severity === "error" ? "bad" : "warn") : verdict?.truth === "yes" && "yes";
    return html`
      <div
        role="row"
        key=${row}
        data-row=${row}
        aria-rowindex=${row + 2}
        class=${classes("row", verdict && `is-${verdict.truth}`, mark && "marked", isOtherwise(row) && "otherwise")}
      >
        <div role="rowheader" class="number ${icon || ""}" title=${mark?.message}>
          ${icon && html`<${Icon} name=${icon} />`}${table.numbers[row]}
        </div>
        ${rows[row].map((text, column) => Cell(row, column, text))}
      </div>
    `;
  }

  const padding = isLong ? { paddingTop: `${first * ROW_PIXELS}px`, height: `${shown.length * ROW_PIXELS}px` } : null;
  return html`
    <div
      role="grid"
      ref=${box}
      tabindex="0"
      aria-label=${table.name}
      aria-rowcount=${rows.length + 1}
      aria-activedescendant="cursor"
      class=${classes("grid", isLong && "long")}
      style=${{ "--columns": widths(table), "--row": `${ROW_PIXELS}px` }}
      onKeyDown=${onKeyDown}
      onScroll=${(event) => isLong && setTop(event.target.scrollTop)}
    >
      <div role="row" class="row heading">
        <div role="columnheader" class="number">#</div>
        ${table.columns.map(({ role, key }) => html`<div role="columnheader" class="cell ${role}"><span>${role !== "note" && html`<b>${word(role)}</b> `}${key}</span></div>`)}
      </div>
      <div role="rowgroup" style=${padding}>${drawn.map(Row)}</div>
    </div>
  `;
}

/** A Chinese character takes the room of two letters. */
const widthOf = (text) => text.replace(/[\u2e80-\uffff]/g, "__").length;

/** Each column gets room by its longest text. */
function widths({ columns, rows }) {
  const sample = rows.slice(0, MEASURED_ROWS);
  const lengths = columns.map(({ key }, column) =>
    Math.max(widthOf(key) + HEADING_LETTERS, ...sample.map((row) => widthOf(row[column]))),
  );
  const least = (length, column) => Math.min(length, columns[column].role === "when" ? 26 : 14) * 7.5 + 22;
  return lengths.map((length, column) => `minmax(${least(length, column)}px, ${Math.min(length, 60)}fr)`).join(" ");
}

function CellEditor({ table, cell, onFinish }) {
  const input = useRef();
  const isOver = useRef(false);
  const [text, setText] = useState(cell.text);
  const check = useJob("check_cell", { name: table.name, row: cell.row, column: cell.column, text }, { delay: 120 });
  const problem = check.error ? { message: check.error } : check.data?.[0];
  useLayoutEffect(() => {
    input.current.focus();
    input.current.setSelectionRange(text.length, text.length);
  }, []);
  function finish(value, across) {
    if (isOver.current) return; // Leaving the page's tree blurs it once more.
    isOver.current = true;
    onFinish(value, across);
  }
  function onKeyDown(event) {
    if (event.key === "Escape" && !event.isComposing) finish(null, 0);
    else if (isEnter(event)) finish(event.target.value, 0);
    else if (event.key === "Tab") finish(event.target.value, event.shiftKey ? -1 : 1);
    else return;
    event.preventDefault();
  }
  return html`
    <div class="cell-editor">
      <textarea
        ref=${input}
        rows="1"
        aria-label=${t("Cell")}
        aria-invalid=${!!problem}
        spellcheck=${false}
        value=${text}
        onInput=${(event) => setText(event.target.value)}
        onKeyDown=${onKeyDown}
        onBlur=${(event) => finish(event.target.value)}
      />
      ${problem && html`<p class="problem" role="alert">${problem.message} <span class="muted">${problem.hint}</span></p>`}
    </div>
  `;
}
