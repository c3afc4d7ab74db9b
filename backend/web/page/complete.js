// Folders complete as they are typed: in a field, or on the last line of a list of mounts.
import { call } from "./api.js";
import { make } from "./dom.js";

const PAUSE_MS = 60;

/** @param {HTMLInputElement | HTMLTextAreaElement} field */
export function completeFolders(field) {
  const list = make("ul", { id: `${field.name}-offers`, className: "offers", role: "listbox" });
  /** @type {string[]} */
  let offers = [];
  let chosen = -1;
  let timer = 0;
  let busy = false;

  /** What comes before the path: earlier lines, and a mount's name. */
  const head = () =>
    field instanceof HTMLInputElement ? "" : (/^(.*\n)*([^=/\n]*=)?/.exec(field.value)?.[0] ?? "");

  /**
   * @param {string[]} folders
   * @param {number} at
   */
  function show(folders, at = -1) {
    [offers, chosen] = [folders, at];
    const items = offers.map((offer, index) => {
      const ariaSelected = String(index === chosen);
      const item = make("li", { id: `${list.id}-${index}`, role: "option", ariaSelected }, offer);
      item.onclick = (event) => {
        event.preventDefault();
        accept(offer);
      };
      return item;
    });
    list.replaceChildren(...items);
    items[chosen]?.scrollIntoView({ block: "nearest" });
    field.ariaExpanded = String(offers.length > 0);
    field.setAttribute("aria-activedescendant", items[chosen]?.id ?? "");
  }

  /** One request at a time, and another if the text has changed meanwhile. */
  async function look() {
    if (busy) return;
    busy = true;
    const asked = field.value;
    const path = encodeURIComponent(asked.slice(head().length));
    const { dirs } = await call("GET", `dirs?path=${path}`).catch(() => ({ dirs: [] }));
    busy = false;
    if (document.activeElement !== field) return;
    if (field.value === asked) show(dirs);
    else look();
  }

  /** @param {string} offer */
  function accept(offer) {
    field.value = `${head()}${offer.replace(/\/?$/, "/")}`;
    show([]);
    look();
  }

  /** @param {KeyboardEvent} event */
  function onKey({ key, shiftKey }) {
    const sole = offers.length === 1 && !field.value.endsWith("/");
    if (offers.length === 0) return true;
    if (key === "ArrowDown") show(offers, (chosen + 1) % offers.length);
    else if (key === "ArrowUp") show(offers, (chosen > 0 ? chosen : offers.length) - 1);
    else if (key === "Escape") show([]);
    else if (key === "Enter" && chosen >= 0) accept(offers[chosen]);
    else if (key === "Tab" && !shiftKey && (chosen >= 0 || sole))
      accept(offers.at(sole ? 0 : chosen) ?? "");
    else return true;
    return false;
  }

  Object.assign(field, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: "false" });
  field.setAttribute("aria-controls", list.id);
  field.after(list);
  field.onkeydown = onKey;
  field.onblur = () => show([]);
  field.oninput = field.onclick = () => {
    clearTimeout(timer);
    chosen = -1;
    timer = setTimeout(look, PAUSE_MS);
  };
  // The field keeps the focus.
  list.onmousedown = (event) => event.preventDefault();
}
