// Signing in, and keeping the page in step with the list of sessions and with the address.
import { call, Channel, signIn, tryKey, Unanswered } from "./api.js";
import { byId, complain, kept, reason, typed } from "./dom.js";
import { initLaunch } from "./launch.js";
import { place, showList, showQuestions, stateText, waits } from "./list.js";
import { Screen } from "./screen.js";
import { Pane } from "./terminal.js";

/** @import {Options, Session} from "./api.js" */

const RETRY_MS = 2000;

/** @type {Session[] | undefined} */
let sessions;
/** @type {Session | undefined} */
let current;
/** @type {Pane | undefined} */
let pane;
/** @type {Promise<Pane> | undefined} */
let loading;
/** @type {Channel | undefined} */
let live;
let home = "";
let retry = 0;

/** The session that the address names. The address follows one that is renamed, or has gone. */
function findCurrent() {
  const name = location.hash.slice("#/".length);
  const named = sessions?.find((session) => session.name === name);
  if (named || current?.name !== name) return named;
  const renamed = sessions?.find((session) => session.id === current?.id);
  history.replaceState(null, "", renamed ? `#/${renamed.name}` : "/");
  return renamed;
}

function render() {
  if (!sessions) return;
  current = findCurrent();
  const waiting = sessions.filter((session) => waits(session) && session !== current).length;
  document.title = `${waiting ? `(${waiting}) ` : ""}${current ? `${current.name} · ` : ""}abx-tui`;
  byId("app").classList.toggle("open", Boolean(current));
  byId("back-count").textContent = waiting ? String(waiting) : "";
  showList(sessions, current, home);
  pane?.show(current);
  if (!current) return;
  const { sandboxed, title } = current;
  byId("session").dataset.state = current.state;
  byId("session").classList.toggle("host", !sandboxed);
  byId("name").textContent = current.name;
  byId("state").textContent = stateText(current);
  byId("subtitle").textContent = [!sandboxed && "UNSANDBOXED", place(current, home), title]
    .filter(Boolean)
    .join(" · ");
  showQuestions(byId("asks"), current);
}

/** @param {string} why "" once it is back */
function showOffline(why) {
  byId("offline").hidden = !why;
  byId("offline-text").textContent = why;
  byId("sessions").classList.toggle("stale", Boolean(why));
}

/** A WebSocket does not say why it failed. */
function onLost() {
  showOffline("Reconnecting. The server may be stopped.");
  call("GET", "options").catch((error) => showOffline(`Reconnecting: ${reason(error)}.`));
}

/** Unlike a reconnection, this starts the server if it is stopped. */
async function connect() {
  /** @type {Options} */
  const options = await call("GET", "options");
  const listed = await call("GET", "sessions");
  if (!byId("login").hidden) return; // signed out meanwhile
  home = options.home;
  byId("app").hidden = false;
  byId("missing").hidden = !options.missing;
  byId("missing").textContent = options.missing;
  byId("welcome").textContent = options.missing ?? "Choose a session, or start a new one.";
  byId("app").classList.toggle("blind", Boolean(options.missing));
  if (!options.missing) pane = await (loading ??= Screen.load().then((screen) => new Pane(screen)));
  sessions = listed;
  render();
  live?.close();
  live = new Channel(() => "live", {
    message: (message) => {
      sessions = message.sessions;
      showOffline("");
      render();
    },
    lost: onLost,
  });
}

/** Tries until it works, or the sign-in is refused. */
function keepConnecting() {
  clearTimeout(retry);
  connect().catch((error) => {
    if (!byId("login").hidden) return;
    byId("app").hidden = false;
    showOffline(`Reconnecting: ${reason(error)}.`);
    clearTimeout(retry);
    retry = setTimeout(keepConnecting, RETRY_MS);
  });
}

function showLogin() {
  clearTimeout(retry);
  document.title = "abx-tui";
  live?.close();
  pane?.show(undefined);
  sessions = undefined;
  showList([], undefined, home);
  typed("launch", HTMLDialogElement).close();
  byId("app").hidden = true;
  byId("login").hidden = false;
  byId("token").focus();
}

function leaveLogin() {
  typed("token", HTMLInputElement).value = byId("login-error").textContent = "";
  byId("login").hidden = true;
  keepConnecting();
}

/** @param {SubmitEvent} event */
async function onLogin(event) {
  const token = typed("token", HTMLInputElement);
  event.preventDefault();
  try {
    kept.set("key", (await call("POST", "login", { token: token.value })).key);
    leaveLogin();
  } catch (error) {
    byId("login-error").textContent = reason(error);
  }
}

async function signOut() {
  try {
    await call("POST", "logout");
  } catch (error) {
    // Only the key can revoke the sign-in, so it is kept for another try.
    if (error instanceof Unanswered) return complain(`Still signed in: ${reason(error)}.`);
    complain(reason(error));
  }
  kept.set("key", "");
  showLogin();
}

/** @param {Session} session */
function confirmStop({ name }) {
  const dialog = typed("confirm", HTMLDialogElement);
  byId("confirm-title").textContent = `Stop ${name}?`;
  dialog.returnValue = "";
  dialog.onclose = () => {
    if (dialog.returnValue !== "stop") return;
    call("DELETE", `sessions/${name}`).then(
      (/** @type {{alarms?: string[]}} */ { alarms }) =>
        alarms?.forEach((alarm) => complain(`${name}: ${alarm}`)),
      (error) => complain(reason(error)),
    );
  };
  dialog.showModal();
}

/** The exchange for "?t=" hands over the key in the fragment. A wrong token is still in the query. */
async function readAddress() {
  const key = /^#key=([0-9a-f]+)$/.exec(location.hash)?.[1];
  const refused = new URLSearchParams(location.search).has("t");
  if (refused) byId("login-error").textContent = "that is not the token";
  if (key || refused) history.replaceState(null, "", "/");
  if (key) await tryKey(key);
}

function listen() {
  signIn.addEventListener("refused", showLogin);
  addEventListener("hashchange", render);
  // Another tab has signed out, or in.
  addEventListener("storage", () => {
    if (!kept.get("key")) showLogin();
    else if (!byId("login").hidden) leaveLogin();
  });
  setInterval(() => document.hidden || render(), 1000);
  // Safari lays the keyboard over the page, where others shrink it.
  visualViewport?.addEventListener("resize", () => {
    if (visualViewport?.scale === 1) byId("app").style.height = `${visualViewport.height}px`;
  });
  byId("login").onsubmit = onLogin;
  byId("stop").onclick = () => current && confirmStop(current);
  byId("retry").onclick = keepConnecting;
  byId("logout").onclick = signOut;
  initLaunch(() => {
    pane?.screen.fit();
    return pane && `${pane.screen.wanted.cols}x${pane.screen.wanted.rows}`;
  });
}

listen();
await readAddress();
if (!kept.get("key")) showLogin();
else keepConnecting();
