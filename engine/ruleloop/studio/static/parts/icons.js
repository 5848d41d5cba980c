// Each icon is one stroked path, on a square of 24.

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const ring = circle(12, 12, 9);

export const icons = {
  overview: "M3 9.5h5v5H3zM16 4h5v5h-5zM16 15h5v5h-5zM8 12h4M16 6.5h-4v11h4",
  try: "M7 4.5v15l12-7.5z",
  tables: "M5 4h14a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2zM3 9.5h18M3 15h18M10 9.5V20",
  edit: "M4 20l1-4.5L16.5 4l3.5 3.5L8.5 19zM14 6.5l3.5 3.5",
  conversations: "M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3h-6l-5 4v-4H6a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3z",
  review: "M12 3l8 3v6c0 4.5-3.2 7.7-8 9-4.8-1.3-8-4.5-8-9V6zM8.5 12l2.5 2.5 4.5-5",
  filter: "M4 5h16l-6 7.5V19l-4 1.5v-8z",
  route: `${circle(6, 18, 2.5)}${circle(18, 6, 2.5)}M8.5 18H15a3 3 0 0 0 0-6H9a3 3 0 0 1 0-6h6.5`,
  tool: "M13 3L5 13.5h6L10 21l9-11h-6.5z",
  file: "M6 3h8l5 5v13H6zM14 3v5h5",
  person: `${circle(12, 8, 4)}M4.5 21a7.5 7 0 0 1 15 0`,
  good: `${ring}M8 12.5l2.8 2.8L16 9.5`,
  bad: `${ring}M9 9l6 6M15 9l-6 6`,
  warn: "M12 4l9.5 16h-19zM12 10v4.5M12 17.3v.2",
  info: `${ring}M12 11v5.5M12 7.7v.2`,
  yes: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6L6 18",
  plus: "M12 5v14M5 12h14",
  up: "M12 19V5M6 11l6-6 6 6",
  down: "M12 5v14M6 13l6 6 6-6",
  left: "M14.5 6l-6 6 6 6",
  right: "M9.5 6l6 6-6 6",
  bin: "M4 7h16M9.5 7V4h5v3M6.5 7l1 13h9l1-13",
  undo: "M8 5L4 9l4 4M4 9h10a5.5 5.5 0 0 1 0 11h-3",
  again: "M20 4v5h-5M19.5 9A8 8 0 1 0 20 13",
  search: `${circle(11, 11, 6.5)}M16 16l4.5 4.5`,
  settings: `M4 7h9M19 7h1M4 17h1M11 17h9${circle(16, 7, 2.5)}${circle(8, 17, 2.5)}`,
  code: "M8.5 7l-5 5 5 5M15.5 7l5 5-5 5",
  language: `${ring}M3 12h18M12 3c-5 5-5 13 0 18 5-5 5-13 0-18`,
  moon: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5z",
  sun: `${circle(12, 12, 4)}M12 2.5v2M12 19.5v2M2.5 12h2M19.5 12h2M5 5l1.5 1.5M17.5 17.5L19 19M5 19l1.5-1.5M17.5 6.5L19 5`,
};
