// One session's terminal: its live picture, or its history.
import { Channel } from "./api.js";
import { byId, reason } from "./dom.js";
import { listenToInput } from "./input.js";
import { Paster } from "./paste.js";

/** @import {Session} from "./api.js" */
/** @import {Screen} from "./screen.js" */
/** @typedef {{cols: number, rows: number, mouse: number, alt_screen: boolean, draw: string}} Picture */

const RESET = "\x1bc";
const MOUSE_MODES = [0, 9, 1000, 1002, 1003];
const WHEEL = { up: 64, down: 65 };
const RESIZE_MS = 80;
const STATUS_MS = 8000;

export class Pane {
  name = "";
  inHistory = false;
  #id = 0;
  /** @type {Channel | undefined} */
  #channel;
  #modes = { mouse: 0, alt_screen: false };
  /** How far to scroll once the history has come; 0 unless it has been asked for. */
  #owedRows = 0;
  #timers = { resize: 0, status: 0 };
  #follows = false;

  /** @param {Screen} screen */
  constructor(screen) {
    this.screen = screen;
    const paster = new Paster(this);
    listenToInput(this, () => paster.expect());
    new ResizeObserver(() => {
      clearTimeout(this.#timers.resize);
      this.#timers.resize = setTimeout(() => this.#fit(), RESIZE_MS);
    }).observe(byId("frame"));
    for (const [id, step] of Object.entries({ "zoom-in": 1, "zoom-out": -1, "zoom-fit": 0 }))
      byId(id).onclick = () => {
        screen.zoom(step);
        this.#fit();
      };
    byId("history").onclick = () => this.scrollHistory(1 - screen.terminal.rows);
    byId("live").onclick = () => this.goLive();
    for (const event of ["focus", "blur", "visibilitychange"])
      addEventListener(event, () => this.#tellFocus());
  }

  /** @param {Session | undefined} session */
  show(session) {
    this.name = session?.name ?? "";
    if ((session?.id ?? 0) === this.#id) return;
    this.#id = session?.id ?? 0;
    this.#channel?.close();
    this.#channel = undefined;
    this.#clear();
    this.say("");
    byId("link").hidden = true;
    if (!session) return;
    this.#channel = new Channel(() => `sessions/${this.name}/terminal`, {
      open: () => this.#onOpen(),
      message: (message) => this.#onMessage(message),
      // Only the list says that a session is gone: it may have been shared again at once.
      lost: () => (byId("link").hidden = false),
    });
    this.focus();
  }

  /** Not on a phone, where it would raise the keyboard over what there is to read. */
  focus() {
    if (!matchMedia("(pointer: coarse)").matches) this.screen.terminal.focus();
  }

  /** @param {object} message */
  send(message) {
    return this.#channel?.send(message) ?? false;
  }

  /**
   * Sends what the user has typed.
   * @param {object} message
   */
  type(message) {
    this.goLive();
    this.screen.terminal.clearSelection();
    this.#follows = true;
    if (!this.send(message)) this.say("That was not sent: there is no connection");
  }

  /** @param {string} text */
  say(text) {
    clearTimeout(this.#timers.status);
    byId("status").textContent = byId("status").title = text;
    if (text) this.#timers.status = setTimeout(() => this.say(""), STATUS_MS);
  }

  copySelection() {
    const { terminal } = this.screen;
    if (terminal.hasSelection()) this.#copy(terminal.getSelection());
    terminal.clearSelection();
  }

  get programScrolls() {
    return !this.inHistory && (this.#modes.mouse > 0 || this.#modes.alt_screen);
  }

  /**
   * @param {number} notches upwards if negative
   * @param {{x: number, y: number}} cell
   */
  turnWheel(notches, cell) {
    for (let i = 0; i < Math.abs(notches); i++)
      this.send({ type: "mouse", ...cell, button: notches < 0 ? WHEEL.up : WHEEL.down });
  }

  /** @param {number} rows upwards if negative */
  scrollHistory(rows) {
    const { terminal } = this.screen;
    if (this.inHistory) {
      terminal.scrollLines(rows);
      if (rows > 0 && terminal.buffer.active.viewportY >= terminal.buffer.active.baseY)
        this.goLive();
    } else if (rows < 0) {
      if (this.#owedRows === 0) this.send({ type: "history" });
      this.#owedRows += rows;
    }
  }

  goLive() {
    this.#owedRows = 0;
    if (!this.inHistory) return;
    this.#clear();
    this.send({ type: "redraw" });
  }

  /** @param {string} text */
  #copy(text) {
    navigator.clipboard.writeText(text).then(
      () => this.say(`Copied ${text.length} characters`),
      (error) => this.say(`Nothing was copied: ${reason(error)}`),
    );
  }

  #clear() {
    this.inHistory = false;
    this.#owedRows = 0;
    this.#modes = { mouse: 0, alt_screen: false };
    byId("live").hidden = true;
    this.screen.terminal.write(RESET);
  }

  #onOpen() {
    byId("link").hidden = true;
    this.#owedRows = 0;
    this.#fit();
    this.#tellFocus();
  }

  #tellFocus() {
    this.send({ type: "focus", focused: document.hasFocus() && !document.hidden });
  }

  #fit() {
    this.#scale();
    this.send({ type: "size", ...this.screen.wanted });
  }

  #scale() {
    this.screen.fit();
    const { terminal, wanted } = this.screen;
    const held = terminal.cols !== wanted.cols || terminal.rows !== wanted.rows;
    byId("size").textContent =
      `${terminal.cols}×${terminal.rows}${held ? ", set by another viewer" : ""}`;
  }

  /** @param {Picture} picture */
  #resize({ cols, rows }) {
    const { terminal } = this.screen;
    if (cols === terminal.cols && rows === terminal.rows) return;
    terminal.resize(cols, rows);
    // Shrinking has pushed rows into xterm.js's own history, which only ours may fill.
    terminal.write("\x1b[3J");
    this.#scale();
  }

  /** @param {Picture & {type: string, text: string}} message */
  #onMessage(message) {
    if (message.type === "screen") this.#onScreen(message);
    else if (message.type === "history" && this.#owedRows) this.#onHistory(message);
    else if (message.type === "notice") this.say(message.text);
    else if (message.type === "clipboard" && document.hasFocus()) this.#copy(message.text);
  }

  /** @param {Picture} picture */
  #onScreen(picture) {
    const channel = this.#channel;
    if (this.inHistory) return void channel?.send({ type: "ready" });
    const mode = MOUSE_MODES[picture.mouse];
    const mouse = mode ? `\x1b[?${mode};1006h` : "\x1b[?1000l";
    const changed = picture.mouse !== this.#modes.mouse;
    this.#modes = picture;
    this.#resize(picture);
    this.screen.terminal.write((changed ? mouse : "") + picture.draw, () => {
      channel?.send({ type: "ready" });
      if (this.#follows) this.screen.follow();
      this.#follows = false;
    });
  }

  /** @param {Picture} picture */
  #onHistory(picture) {
    const { terminal } = this.screen;
    const rows = this.#owedRows;
    this.#clear();
    this.inHistory = true;
    this.#resize(picture);
    terminal.write(`\x1b[?25l${picture.draw}`, () => {
      if (!this.inHistory) return;
      terminal.scrollLines(rows);
      byId("live").hidden = false;
      if (terminal.buffer.active.baseY > 0) return;
      this.goLive();
      this.say("Nothing has scrolled off yet");
    });
  }
}
