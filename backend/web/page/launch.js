// The dialog that starts a session. The server's validator is the only one.
import { call } from "./api.js";
import { completeFolders } from "./complete.js";
import { byId, complain, kept, make, reason, typed } from "./dom.js";
import { abbreviate } from "./list.js";

/** @import {Options, Session} from "./api.js" */

const dialog = typed("launch", HTMLDialogElement);
const form = typed("launch-form", HTMLFormElement);
const start = typed("launch-start", HTMLButtonElement);

/** @param {string} name */
const field = (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

/**
 * @param {string} name
 * @param {HTMLOptionElement[]} choices
 * @param {string} wanted
 */
function offer(name, choices, wanted) {
  field(name).replaceChildren(...choices);
  if (choices.some((choice) => choice.value === wanted)) field(name).value = wanted;
}

/** @param {Options} options */
function fillChoices({ agents, profiles, presets, roots, home }) {
  const named = (/** @type {string} */ name) => new Option(name);
  const ticked = new FormData(form).getAll("presets");
  offer("agent", agents.map(named), field("agent").value || kept.get("agent"));
  offer("profile", [new Option("none", ""), ...profiles.map(named)], field("profile").value);
  const boxes = presets.map((value) => {
    const checked = ticked.includes(value);
    return make(
      "label",
      {},
      make("input", { type: "checkbox", name: "presets", value, checked }),
      value,
    );
  });
  byId("presets").replaceChildren(byId("presets").children[0], ...boxes);
  field("dir").value ||= kept.get("dir") || `${abbreviate(roots[0], home).replace(/\/$/, "")}/`;
}

function readFields() {
  const data = new FormData(form);
  /** @type {Record<string, unknown>} */
  const fields = { presets: data.getAll("presets") };
  for (const [name, value] of data) {
    if (name === "presets") continue;
    fields[name] = "list" in field(name).dataset ? String(value).split("\n") : value;
  }
  return fields;
}

/** @param {boolean} busy */
function showBusy(busy) {
  start.disabled = busy;
  start.textContent = busy ? "Starting…" : "Start";
}

/** @type {symbol | undefined} The start that the dialog is open for. */
let awaited;

/** @param {string | undefined} size */
async function submit(size) {
  const own = (awaited = Symbol());
  byId("launch-error").textContent = "";
  showBusy(true);
  try {
    /** @type {Session} */
    const session = await call("POST", "sessions", { ...readFields(), size });
    if (awaited !== own) return;
    for (const name of ["agent", "dir"]) kept.set(name, field(name).value);
    for (const name of ["name", "prompt", "branch"]) field(name).value = "";
    dialog.close();
    location.hash = `#/${session.name}`;
  } catch (error) {
    if (awaited === own) byId("launch-error").textContent = reason(error);
    else complain(reason(error));
  }
  if (awaited === own) showBusy(false);
}

/** @param {() => string | undefined} size COLSxROWS, as the terminal would show it */
export function initLaunch(size) {
  completeFolders(field("dir"));
  completeFolders(field("dirs"));
  byId("launch-cancel").onclick = () => dialog.close();
  dialog.onclose = () => (awaited = undefined);
  form.onsubmit = (event) => {
    event.preventDefault();
    submit(size());
  };
  byId("new").onclick = async () => {
    try {
      fillChoices(await call("GET", "options"));
      byId("launch-error").textContent = "";
      showBusy(false);
      dialog.showModal();
    } catch (error) {
      complain(reason(error));
    }
  };
}
