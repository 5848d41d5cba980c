// The lines of the diagram. The browser lays out its cards in columns, and these join them.

import { html, useLayoutEffect, useRef, useState } from "../vendor/preact.js";
import { classes } from "./basics.js";

const GAP = 12;

/** Each wire joins the elements whose `data-port` is its `from` and its `to`. `share` is of all the traffic. */
export function Wires({ wires }) {
  const canvas = useRef();
  const [paths, setPaths] = useState([]);
  useLayoutEffect(() => {
    const board = canvas.current.parentElement;
    const observer = new ResizeObserver(() => {
      const ports = new Map([...board.querySelectorAll("[data-port]")].map((each) => [each.dataset.port, each]));
      const joined = wires.filter(({ from, to }) => ports.has(from) && ports.has(to));
      align(board.querySelectorAll(".follows"), joined, ports);
      setPaths(joined.map((wire) => ({ ...wire, d: curve(board, ports.get(wire.from), ports.get(wire.to)) })));
    });
    observer.observe(board);
    return () => observer.disconnect();
  }, [wires]);
  return html`
    <svg class="wires" ref=${canvas} aria-hidden="true">
      ${paths.map(({ d, share, tone }) => html`<path d=${d} class=${classes(tone, share > 0 && "used")} stroke-width=${1.25 + 6 * (share || 0)} />`)}
    </svg>
  `;
}

/** Moves each card down to the first step that uses it, so that wires stay short. */
function align(cards, wires, ports) {
  for (const card of cards) {
    card.style.removeProperty("--drop");
    const first = wires.find((wire) => wire.to === card.dataset.port);
    const drop = first ? middle(ports.get(first.from)) - middle(card) : 0;
    card.style.setProperty("--drop", `${Math.max(drop, card.previousElementSibling.matches(".follows") ? GAP : 0)}px`);
  }
}

function curve(board, from, to) {
  const origin = board.getBoundingClientRect();
  const [start, end] = [from, to].map((port) => port.closest(".node").getBoundingClientRect());
  const [x1, x2] = [start.right - origin.left, end.left - origin.left];
  const [y1, y2] = [middle(from) - origin.top, middle(to) - origin.top];
  return `M${x1} ${y1}C${(x1 + x2) / 2} ${y1} ${(x1 + x2) / 2} ${y2} ${x2} ${y2}`;
}

function middle(element) {
  const { top, height } = element.getBoundingClientRect();
  return top + height / 2;
}
