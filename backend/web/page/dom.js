// Everything that comes from a session reaches the page through these, as text.

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function typed(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${type.name} #${id}`);
  return found;
}

/** @param {string} id */
export const byId = (id) => typed(id, HTMLElement);

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} properties
 * @param {...(Node | string)} children
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return /** @type {HTMLElementTagNameMap[K]} */ (element);
}

/** @param {unknown} error */
export const reason = (error) => (error instanceof Error ? error.message : String(error));

/**
 * A message that stays until it is dismissed.
 * @param {string} text
 */
export function complain(text) {
  const close = make("button", { className: "quiet", ariaLabel: "Dismiss" }, "×");
  const toast = make("p", {}, make("span", {}, text), close);
  close.onclick = () => toast.remove();
  byId("toasts").append(toast);
}

/** Storage may be switched off, and then this lasts as long as the page. */
export const kept = {
  /** @type {Map<string, string>} */
  spare: new Map(),
  /** @param {string} name */
  get(name) {
    try {
      return localStorage.getItem(name) ?? this.spare.get(name) ?? "";
    } catch {
      return this.spare.get(name) ?? "";
    }
  },
  /**
   * @param {string} name
   * @param {string} value
   */
  set(name, value) {
    try {
      localStorage.setItem(name, value);
    } catch {
      this.spare.set(name, value);
    }
  },
};
