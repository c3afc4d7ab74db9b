// xterm.js, fitted to the content security policy, to the server's widths and to the window.
import { byId, kept, make } from "./dom.js";

/** @import {Terminal} from "@xterm/xterm" */
/** @typedef {{cols: number, rows: number}} Grid */

const TYPE_PX = { least: 4, usual: 14, narrow: 12, most: 40 };
const NARROW_PX = 500;
const HISTORY_ROWS = 10000;
const THEME = {
  background: "#12151c",
  foreground: "#d5dae5",
  cursor: "#79b0ff",
  selectionBackground: "#79b0ff55",
  black: "#2e3544",
  red: "#ff7a7a",
  green: "#7fd194",
  yellow: "#f0c169",
  blue: "#6ea8fe",
  magenta: "#d39bf0",
  cyan: "#6fd3dc",
  white: "#c5cbd8",
  brightBlack: "#7d879b",
  brightRed: "#ffa0a0",
  brightGreen: "#a5e8b5",
  brightYellow: "#ffdc97",
  brightBlue: "#9cc5ff",
  brightMagenta: "#e6bdfb",
  brightCyan: "#9be8ee",
  brightWhite: "#ffffff",
};

/** Stands in for a style element: its text goes to a constructed style sheet. */
function styleStandIn() {
  const sheet = new CSSStyleSheet();
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
  return Object.defineProperty(document.createElement("template"), "textContent", {
    set(text) {
      sheet.replaceSync(text);
    },
  });
}

/**
 * xterm.js writes style elements and attributes, which the policy forbids. This turns both into
 * calls on the CSS object model, which a script may make and injected markup cannot.
 */
function rerouteStyles() {
  const create = document.createElement.bind(document);
  Object.assign(document, {
    createElement: (/** @type {string} */ tag) => (tag === "style" ? styleStandIn() : create(tag)),
  });
  HTMLSpanElement.prototype.setAttribute = function (name, value) {
    if (name === "style") this.style.cssText = value;
    else Element.prototype.setAttribute.call(this, name, value);
  };
}

/**
 * The server says how wide each cell is: see draw.h.
 * @param {Terminal} terminal
 */
function obeyWidths(terminal) {
  let cluster = 0;
  terminal.parser.registerCsiHandler({ prefix: "=", final: "w" }, ([width]) => {
    cluster = Number(width);
    return true;
  });
  terminal.unicode.register({
    version: "told",
    wcwidth: () => 1,
    // The width, over one bit for "joins the cell before".
    charProperties: (_, preceding) => ((cluster || 1) << 1) | (cluster && preceding ? 1 : 0),
  });
  terminal.unicode.activeVersion = "told";
}

export class Screen {
  /** Whether the user has zoomed, and would rather scroll than have a large grid scaled down. */
  #pinned = false;
  #type = Number(kept.get("type")) || 0;
  /** @type {Grid} */
  wanted = { cols: 80, rows: 24 };

  static async load() {
    const library = "/xterm.mjs";
    const link = make("link", { rel: "stylesheet", href: "/xterm.css" });
    const styled = new Promise((done) => (link.onload = link.onerror = done));
    document.head.prepend(link);
    /** @type {typeof import("@xterm/xterm")} */
    const xterm = await import(library);
    await styled;
    rerouteStyles();
    return new Screen(
      new xterm.Terminal({
        allowProposedApi: true,
        fontFamily: 'ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace',
        // At the font's own height, some sizes lose their underscores.
        lineHeight: 1.1,
        macOptionClickForcesSelection: true,
        // The program may have been told the colours of a light terminal.
        minimumContrastRatio: 2,
        scrollback: HISTORY_ROWS,
        theme: THEME,
      }),
    );
  }

  /** @param {Terminal} terminal */
  constructor(terminal) {
    this.terminal = terminal;
    obeyWidths(terminal);
    terminal.open(byId("screen"));
  }

  get box() {
    const grid = this.terminal.element?.querySelector(".xterm-screen") ?? byId("screen");
    return grid.getBoundingClientRect();
  }

  /**
   * Sets the size of type, and tells how many cells of it the window has room for.
   * @param {number} type
   */
  #room(type) {
    const { cols, rows, options } = this.terminal;
    const stage = byId("stage");
    options.fontSize = type;
    const { width, height } = this.box;
    return {
      cols: Math.max(2, Math.floor((stage.offsetWidth * cols) / width)),
      rows: Math.max(1, Math.floor((stage.offsetHeight * rows) / height)),
    };
  }

  /** Finds the grid to ask for. A larger one, which another viewer holds, is scaled down to fit. */
  fit() {
    const { cols, rows } = this.terminal;
    let type = this.#type || (innerWidth < NARROW_PX ? TYPE_PX.narrow : TYPE_PX.usual);
    let room = (this.wanted = this.#room(type));
    while (!this.#pinned && type > TYPE_PX.least && (room.cols < cols || room.rows < rows)) {
      const estimate = type * Math.min(room.cols / cols, room.rows / rows);
      type = Math.max(TYPE_PX.least, Math.min(type - 0.25, Math.ceil(estimate * 4) / 4));
      room = this.#room(type);
    }
    byId("stage").classList.toggle("panned", room.cols < cols || room.rows < rows);
  }

  /** @param {number} step 1 or -1, or 0 to fit the window again */
  zoom(step) {
    const now = Math.round(this.terminal.options.fontSize ?? TYPE_PX.usual);
    const next = now + step * Math.ceil(now / 10);
    this.#pinned = step !== 0;
    this.#type = step && Math.max(TYPE_PX.least, Math.min(TYPE_PX.most, next));
    kept.set("type", String(this.#type));
  }

  /** Brings the cursor into view, where the grid is larger than the window. */
  follow() {
    if (byId("stage").classList.contains("panned"))
      this.terminal.textarea?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  /** @param {{clientX: number, clientY: number}} point */
  cellAt({ clientX, clientY }) {
    const { left, top, width, height } = this.box;
    return {
      x: Math.max(0, Math.floor(((clientX - left) * this.terminal.cols) / width)),
      y: Math.max(0, Math.floor(((clientY - top) * this.terminal.rows) / height)),
    };
  }
}
