// Pasted, dropped and chosen things. The server brackets text, and types an image's path.
import { call } from "./api.js";
import { byId, reason, typed } from "./dom.js";

/** @import {Pane} from "./terminal.js" */

const IMAGE_MAX = 10 * 2 ** 20;
const MESSAGE_MAX = 4 * 2 ** 20;
const FALLBACK_MS = 200;
const ECHO_MS = 1500;

/** @param {?DataTransfer} data */
function imagesOf(data) {
  const files = [...(data?.items ?? [])].map((item) => item.getAsFile());
  return /** @type {File[]} */ (files.filter((file) => file?.type.startsWith("image/")));
}

/**
 * Browsers differ in what a paste event carries, and some send two for one keystroke. So the
 * clipboard is also read directly when an event has brought nothing, and echoes are dropped.
 */
export class Paster {
  #fallback = 0;
  #deliveries = 0;
  #last = { sizes: "", until: 0 };

  /** @param {Pane} pane */
  constructor(pane) {
    const file = typed("file", HTMLInputElement);
    const frame = byId("frame");
    this.pane = pane;
    frame.addEventListener("paste", (event) => this.#onTransfer(event, event.clipboardData), true);
    frame.ondragover = (event) => event.preventDefault();
    frame.ondrop = (event) => this.#onTransfer(event, event.dataTransfer);
    byId("paste").onclick = () => this.#readClipboard();
    byId("attach").onclick = () => file.click();
    file.onchange = () => {
      this.#deliver([...(file.files ?? [])], "");
      file.value = "";
    };
  }

  /** The keys for a paste have been pressed. */
  expect() {
    clearTimeout(this.#fallback);
    this.#fallback = setTimeout(() => this.#readClipboard(), FALLBACK_MS);
  }

  /**
   * @param {Event} event
   * @param {?DataTransfer} data
   */
  #onTransfer(event, data) {
    event.preventDefault();
    event.stopPropagation();
    if (!this.#deliver(imagesOf(data), data?.getData("text/plain") ?? ""))
      this.pane.say("That held no text and no image");
  }

  async #readClipboard() {
    const before = this.#deliveries;
    try {
      const [item] = await navigator.clipboard.read();
      const image = item?.types.find((type) => type.startsWith("image/"));
      const images = image ? [await item.getType(image)] : [];
      const hasText = item?.types.includes("text/plain");
      const text = hasText ? await (await item.getType("text/plain")).text() : "";
      if (this.#deliveries === before && !this.#deliver(images, text))
        this.pane.say("The clipboard holds no text and no image");
    } catch (error) {
      this.pane.say(`The browser would not read the clipboard: ${reason(error)}`);
    }
  }

  /**
   * False if there was nothing.
   * @param {Blob[]} images
   * @param {string} text
   */
  #deliver(images, text) {
    if (images.length === 0 && !text) return false;
    clearTimeout(this.#fallback);
    this.#deliveries++;
    this.pane.screen.terminal.focus();
    const message = { type: "paste", text };
    if (images.length > 0) this.#upload(images);
    else if (new Blob([JSON.stringify(message)]).size <= MESSAGE_MAX) this.pane.type(message);
    else this.pane.say("Nothing was pasted: the limit is 4 MiB");
    return true;
  }

  /** @param {Blob[]} images */
  async #upload(images) {
    const { pane } = this;
    const { name } = pane;
    const sizes = images.map((image) => image.size).join();
    if (sizes === this.#last.sizes && performance.now() < this.#last.until)
      return pane.say("That image has just been pasted");
    const last = (this.#last = { sizes, until: Infinity });
    try {
      pane.goLive();
      pane.say("Sending the image…");
      for (const image of images) {
        if (image.size > IMAGE_MAX) throw new Error("the limit is 10 MiB");
        if (image !== images[0] && pane.name === name) pane.type({ type: "text", text: " " });
        await call("POST", `sessions/${name}/image`, image);
      }
      pane.say("Pasted the image’s path");
      last.until = performance.now() + ECHO_MS;
    } catch (error) {
      pane.say(`The image was not pasted: ${reason(error)}`);
      last.until = 0;
    }
  }
}
