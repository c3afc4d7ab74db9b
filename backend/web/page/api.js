// The API of docs/web.md.
import { kept } from "./dom.js";

/**
 * @typedef {{id: number, kind: string, text: string, detail: string, answers: string[]}} Question
 * @typedef {object} Session The fields of "list --json" that the page uses.
 * @property {number} id
 * @property {string} name
 * @property {string} agent
 * @property {string} state
 * @property {string} dir
 * @property {string} detail
 * @property {string} title
 * @property {?string} branch
 * @property {?string} trouble
 * @property {?number} exit_code
 * @property {number} since_ms
 * @property {boolean} sandboxed
 * @property {string[]} warnings
 * @property {Question[]} questions
 * @property {?{network?: string, files?: {alarms?: string[]}}} protections
 * @property {?{cpu_percent: number, memory: number}} usage
 * @property {?{project: string}} workspace
 * @typedef {object} Options
 * @property {string} home
 * @property {string[]} roots
 * @property {string[]} agents
 * @property {string[]} profiles
 * @property {string[]} presets
 * @property {?string} missing
 */

const RETRY_MS = { first: 200, last: 4000 };

export class Unanswered extends Error {}

/** Fires "refused" when the sign-in no longer holds. */
export const signIn = new EventTarget();

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body] a Blob, or what is sent as JSON
 * @returns {Promise<any>}
 */
export async function call(method, path, body) {
  const response = await fetch(`/api/${path}`, {
    method,
    headers: { "X-Abx-Web": kept.get("key") || "none" },
    body: body instanceof Blob ? body : JSON.stringify(body),
  }).catch(() => {
    throw new Unanswered("“abx-tui web” does not answer");
  });
  const answer = await response.json().catch(() => ({ error: `error ${response.status}` }));
  if (response.status === 401) signIn.dispatchEvent(new Event("refused"));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/**
 * Any link can bring a key, so one that is refused does not replace the one that works.
 * @param {string} key
 */
export async function tryKey(key) {
  const response = await fetch("/api/options", { headers: { "X-Abx-Web": key } });
  if (response.status !== 401) kept.set("key", key);
}

/** A WebSocket that connects again until it is closed. */
export class Channel {
  /** @type {WebSocket | undefined} */
  #socket;
  #timer = 0;
  #delay = RETRY_MS.first;

  /**
   * @param {() => string} path
   * @param {{open?: () => void, message: (message: any) => void, lost: () => void}} on
   */
  constructor(path, on) {
    this.path = path;
    this.on = on;
    this.connect();
  }

  connect() {
    this.close();
    const url = `${location.origin.replace(/^http/, "ws")}/api/${this.path()}`;
    const socket = (this.#socket = new WebSocket(url, ["abx-tui.1", kept.get("key") || "none"]));
    socket.onopen = () => this.on.open?.();
    socket.onmessage = (event) => {
      this.#delay = RETRY_MS.first;
      this.on.message(JSON.parse(event.data));
    };
    socket.onclose = () => {
      this.#timer = setTimeout(() => this.connect(), this.#delay);
      this.#delay = Math.min(2 * this.#delay, RETRY_MS.last);
      this.on.lost();
    };
  }

  /**
   * False while there is no connection. Nothing is kept: keys that arrive late can do harm.
   * @param {object} message
   */
  send(message) {
    if (this.#socket?.readyState !== WebSocket.OPEN) return false;
    this.#socket.send(JSON.stringify(message));
    return true;
  }

  close() {
    clearTimeout(this.#timer);
    if (!this.#socket) return;
    this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
  }
}
