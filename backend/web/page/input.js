// Keys, the mouse and touch go to the server as events, which it encodes as the program asked.
import { byId } from "./dom.js";

/** @import {Pane} from "./terminal.js" */

const NAMED = /^(Enter|Tab|Escape|Backspace|Delete|Insert|Home|End|Page(Up|Down)|Arrow\w+|F\d+)$/;
const COMPOSING = 229;
const MOUSE = { press: 0, motion: 1, release: 2, moved: 32, mods: 28 };
const WHEEL_NOTCH_ROWS = 3;
const isMac = /Mac|iPhone|iPad/.test(navigator.userAgent);

/**
 * The key as "send --key" names it, or "" for what is typed as text.
 * @param {KeyboardEvent} event
 */
function keyName(event) {
  const { key, code, ctrlKey, altKey, shiftKey } = event;
  const mods = (ctrlKey ? "C-" : "") + (altKey ? "M-" : "");
  if (NAMED.test(key)) return mods + (shiftKey ? "S-" : "") + key.replace("Arrow", "");
  const makesText = event.getModifierState("AltGraph") || (isMac && !ctrlKey);
  if (!mods || makesText || [...key].length !== 1) return "";
  // On a layout with no Latin letters, Ctrl+C is where a US keyboard has it.
  const letter = key > "~" && code.startsWith("Key") ? code.slice(3) : key;
  if (/^[a-z]$/i.test(letter)) return mods + (shiftKey ? "S-" : "") + letter.toLowerCase();
  return mods + (key === " " ? "Space" : key);
}

/**
 * True for a key that xterm.js is to turn into text.
 * @param {Pane} pane
 * @param {KeyboardEvent} event
 * @param {() => void} expectPaste
 */
function onKey(pane, event, expectPaste) {
  if (event.type !== "keydown" || event.isComposing || event.keyCode === COMPOSING) return true;
  const name = keyName(event);
  if (event.metaKey || ["C-v", "C-S-v", "S-Insert"].includes(name)) {
    if (!event.metaKey) expectPaste();
    return false;
  }
  // F11 and the browser's zoom stay the browser's.
  if (["F11", "C-+", "C-=", "C--", "C-0"].includes(name)) return false;
  if (!name) return true;
  event.preventDefault();
  const { terminal } = pane.screen;
  if (name === "C-S-c" || (name === "C-c" && terminal.hasSelection())) pane.copySelection();
  else if (name === "S-PageUp") pane.scrollHistory(1 - terminal.rows);
  else if (name === "S-PageDown") pane.scrollHistory(terminal.rows - 1);
  else if (name === "Escape" && pane.inHistory) pane.goLive();
  else typeKey(pane, name);
  return false;
}

/** Whether the Ctrl button is down, which it is for one key. */
function takeCtrl() {
  const down = byId("ctrl").ariaPressed === "true";
  byId("ctrl").ariaPressed = "false";
  return down;
}

/**
 * @param {Pane} pane
 * @param {string} name
 */
function typeKey(pane, name) {
  pane.type({ type: "key", key: takeCtrl() ? `C-${name}` : name });
}

/**
 * @param {Pane} pane
 * @param {string} text
 */
function onData(pane, text) {
  const report = text.startsWith("\x1b") && /^.\[<(\d+);(\d+);(\d+)([Mm])$/s.exec(text);
  if (report) {
    const [code, x, y] = report.slice(1, 4).map(Number);
    const pressed = code & MOUSE.moved ? MOUSE.motion : MOUSE.press;
    pane.send({
      type: "mouse",
      x: x - 1,
      y: y - 1,
      button: code & ~(MOUSE.moved | MOUSE.mods),
      mods: (code & MOUSE.mods) >> 2,
      action: report[4] === "m" ? MOUSE.release : pressed,
    });
  } else if (takeCtrl() && [...text].length === 1) {
    pane.type({ type: "key", key: `C-${text === " " ? "Space" : text}` });
  } else {
    pane.type({ type: "text", text });
  }
}

/**
 * The wheel and a finger both scroll: the program, if it wants that, or else the history.
 * @param {Pane} pane
 */
function listenToScrolling(pane) {
  const stage = byId("stage");
  let spare = 0;
  let lastY = 0;
  /**
   * @param {number} pixels
   * @param {{clientX: number, clientY: number}} point
   */
  const scroll = (pixels, point) => {
    const row = pane.screen.box.height / pane.screen.terminal.rows;
    const step = pane.programScrolls ? row * WHEEL_NOTCH_ROWS : row;
    const steps = Math.trunc((spare += pixels) / step);
    spare -= steps * step;
    if (!pane.programScrolls) pane.scrollHistory(steps);
    else pane.turnWheel(steps, pane.screen.cellAt(point));
  };
  /** @param {number} pixels */
  const pans = (pixels) =>
    pixels < 0
      ? stage.scrollTop > 0
      : stage.scrollTop + stage.clientHeight < stage.scrollHeight - 1;
  const onWheel = (/** @type {WheelEvent} */ event) => {
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 16);
    event.stopPropagation();
    if (event.ctrlKey || Math.abs(event.deltaX) > Math.abs(event.deltaY) || pans(pixels)) return;
    event.preventDefault();
    scroll(pixels, event);
  };
  const onTouch = (/** @type {TouchEvent} */ event) => {
    const pixels = lastY - event.touches[0].clientY;
    lastY = event.touches[0].clientY;
    if (event.type === "touchmove" && event.touches.length === 1 && !pans(pixels))
      scroll(pixels, event.touches[0]);
  };
  stage.addEventListener("wheel", onWheel, { capture: true, passive: false });
  stage.addEventListener("touchstart", onTouch, { passive: true });
  stage.addEventListener("touchmove", onTouch, { passive: true });
}

/**
 * @param {Pane} pane
 * @param {() => void} expectPaste
 */
export function listenToInput(pane, expectPaste) {
  const { terminal } = pane.screen;
  terminal.attachCustomKeyEventHandler((event) => onKey(pane, event, expectPaste));
  terminal.onData((text) => onData(pane, text));
  listenToScrolling(pane);
  // Through a click on a button the terminal keeps the focus, and a phone its keyboard.
  byId("app").onmousedown = ({ target }) => !(target instanceof HTMLButtonElement);
  byId("sessions").onclick = ({ target }) => {
    if (target instanceof Element && target.closest("[aria-current]")) pane.focus();
  };
  byId("stage").onclick = () => terminal.focus();
  for (const button of byId("keys").querySelectorAll("button"))
    button.onclick = () => {
      if (button.dataset.key) return typeKey(pane, button.dataset.key);
      button.ariaPressed = String(button.ariaPressed !== "true");
      terminal.focus();
    };
}
