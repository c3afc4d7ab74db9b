// The list of sessions, with their questions.
import { call } from "./api.js";
import { byId, complain, make, reason } from "./dom.js";

/** @import {Question, Session} from "./api.js" */

/** @type {Record<string, string>} */
const ANSWERS = {
  once: "Allow once",
  session: "For this session",
  always: "Always here",
  suggested: "Those suggested",
};

/** @param {Session} session */
function rank(session) {
  if (session.state === "blocked") return 0;
  if (session.state === "done") return 1;
  if (session.questions.length > 0) return 2;
  return session.state === "exited" ? 4 : 3;
}

/** @param {Session} session */
export const waits = (session) => rank(session) < 3;

/** @param {Session} session */
export const stateText = (session) =>
  session.exit_code === null ? session.state : `exited ${session.exit_code}`;

/**
 * @param {string} path
 * @param {string} home
 */
export const abbreviate = (path, home) =>
  `${path}/`.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;

/**
 * @param {Session} session
 * @param {string} home
 */
export function place(session, home) {
  const folder = abbreviate(session.workspace?.project ?? session.dir, home);
  return [session.agent, folder, session.branch].filter(Boolean).join(" · ");
}

/** @param {number} since */
function age(since) {
  const seconds = Math.max(0, Math.floor((Date.now() - since) / 1000));
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`;
  return seconds < 86400 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86400)}d`;
}

/** @param {Session} session */
function facts({ sandboxed, protections, usage }) {
  const network = sandboxed && protections?.network && `net ${protections.network}`;
  const load = usage && `${usage.cpu_percent}% · ${Math.ceil(usage.memory / 2 ** 20)} MB`;
  return [network, load].filter(Boolean).join(" · ");
}

/** @param {Session} session */
function cautions({ trouble, protections, warnings }) {
  return [...(trouble ? [trouble] : []), ...(protections?.files?.alarms ?? []), ...warnings];
}

/**
 * @param {Session} session
 * @param {Question} question
 */
function questionBox(session, question) {
  const buttons = question.answers.map((answer) => {
    const label = ANSWERS[answer] ?? answer[0].toUpperCase() + answer.slice(1);
    const refuses = ["deny", "block", "discard"].includes(answer);
    const button = make("button", { value: answer, className: refuses ? "danger" : "" }, label);
    button.onclick = () =>
      call("POST", `sessions/${session.name}/answer`, { question: question.id, answer }).catch(
        (error) => complain(reason(error)),
      );
    return button;
  });
  return make(
    "div",
    { className: "question" },
    make("p", {}, `May it ${question.text}`),
    make("p", { className: question.kind === "change" ? "diff" : "hint" }, question.detail),
    make("div", { className: "answers" }, ...buttons),
  );
}

/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();

/**
 * Only on a change, so that a button is not replaced under the pointer.
 * @param {Element} box
 * @param {unknown} source
 * @param {() => Node[]} children
 */
function fill(box, source, children) {
  const text = JSON.stringify(source);
  if (drawnFrom.get(box) !== text) box.replaceChildren(...children());
  drawnFrom.set(box, text);
}

/**
 * @param {Element} box
 * @param {Session} session
 */
export function showQuestions(box, session) {
  fill(box, [session.name, session.questions], () =>
    session.questions.map((question) => questionBox(session, question)),
  );
}

function newCard() {
  const span = (/** @type {string} */ className) => make("span", { className });
  const parts = {
    name: span("name"),
    state: span("state"),
    place: span("place"),
    detail: span("detail"),
    facts: span("facts"),
    host: make("span", { className: "unsandboxed" }, "UNSANDBOXED"),
  };
  const link = make("a", {}, ...Object.values(parts));
  const [notes, asks] = [make("div", {}), make("div", {})];
  return { ...parts, link, notes, asks, item: make("li", {}, link, notes, asks) };
}

/** @type {Map<number, ReturnType<typeof newCard>>} */
const cards = new Map();

/**
 * @param {ReturnType<typeof newCard>} card
 * @param {Session} session
 * @param {string} home
 */
function updateCard(card, session, home) {
  const notes = cautions(session);
  card.item.dataset.state = session.state;
  card.link.href = `#/${session.name}`;
  card.name.textContent = session.name;
  card.state.textContent = `${stateText(session)} · ${age(session.since_ms)}`;
  card.place.textContent = card.place.title = place(session, home);
  card.detail.textContent = session.questions.length > 0 ? "" : session.detail || session.title;
  card.facts.textContent = facts(session);
  card.host.hidden = session.sandboxed;
  fill(card.notes, notes, () => {
    const title = make("summary", {}, `${notes.length} warning${notes.length > 1 ? "s" : ""}`);
    const lines = notes.map((note) => make("p", {}, note));
    return notes.length > 0 ? [make("details", {}, title, ...lines)] : [];
  });
  showQuestions(card.asks, session);
}

/**
 * Those that wait come first, the longest first. The others keep their order.
 * @param {Session[]} sessions
 * @param {Session | undefined} current
 * @param {string} home
 */
export function showList(sessions, current, home) {
  const list = byId("sessions");
  for (const [id, card] of cards) {
    if (sessions.some((session) => session.id === id)) continue;
    card.item.remove();
    cards.delete(id);
  }
  const sorted = [...sessions].sort(
    (a, b) => rank(a) - rank(b) || (waits(a) ? a.since_ms - b.since_ms : 0),
  );
  sorted.forEach((session, at) => {
    const card = cards.get(session.id) ?? newCard();
    cards.set(session.id, card);
    updateCard(card, session, home);
    card.link.ariaCurrent = session === current ? "page" : null;
    if (list.children[at] !== card.item) list.insertBefore(card.item, list.children[at] ?? null);
  });
  const waiting = sessions.filter(waits).length;
  byId("none").hidden = sessions.length > 0;
  byId("summary").textContent = `${sessions.length} shared, ${waiting} waiting`;
}
