// @ts-check
// The edits of a camera's lines and zones. Each is stored at once and by itself, so that it undoes nothing
// that another device has changed, and each can be undone and done again.

import { link, on, send } from "../common.js";
import { cameraNamed, readState } from "./state.js";

/** @typedef {import("./state.js").Mark} Mark */
/** @typedef {{ name?: string, corners?: number[][] }} Fields */
/** @typedef {{ words: string, apply: () => Promise<void>, revert: () => Promise<void> }} Edit */

export class MarkEdits {
  /** @param {string} camera
   * @param {() => void} draw is called whenever the marks have changed
   * @param {AbortSignal} signal */
  constructor(camera, draw, signal) {
    this.camera = camera;
    this.draw = draw;
    /** The marks as they are shown. Each stays the same object, since the edits refer to it.
     * @type {Mark[]} */
    this.marks = structuredClone(cameraNamed(camera).marks);
    /** @type {Edit[]} */
    this.done = [];
    /** @type {Edit[]} */
    this.undone = [];
    /** While a mark is dragged, those of the server do not replace it. */
    this.isHeld = false;
    this.unsaved = 0;
    this.saving = Promise.resolve();
    on("polled", () => this.catchUp(), signal);
  }

  /** Stores a new mark. The server numbers one that has no name.
   * @param {Mark} mark */
  add(mark) {
    const words = `drawing a ${mark.corners.length === 2 ? "line" : "zone"}`;
    return this.make({ words, apply: () => this.put(mark), revert: () => this.drop(mark) });
  }

  /** @param {Mark} mark */
  remove(mark) {
    return this.make({ words: `deleting “${mark.name}”`, apply: () => this.drop(mark), revert: () => this.put(mark) });
  }

  /** @param {Mark} mark
   * @param {Fields} before
   * @param {Fields} after */
  change(mark, before, after) {
    const words = `${after.corners ? "moving" : "renaming"} “${mark.name}”`;
    return this.make({ words, apply: () => this.patch(mark, after), revert: () => this.patch(mark, before) });
  }

  undo() {
    const edit = this.done.pop();
    return edit && this.carryOut(edit, edit.revert, this.undone);
  }

  redo() {
    const edit = this.undone.pop();
    return edit && this.carryOut(edit, edit.apply, this.done);
  }

  /** @param {Edit} edit */
  make(edit) {
    this.undone.length = 0;
    return this.carryOut(edit, edit.apply, this.done);
  }

  /** Takes a step of an edit and puts that on a stack, from which it goes again if the server refuses it.
   * @param {Edit} edit
   * @param {() => Promise<void>} step
   * @param {Edit[]} stack */
  async carryOut(edit, step, stack) {
    stack.push(edit);
    try {
      await step();
    } catch (error) {
      if (stack.includes(edit)) stack.splice(stack.indexOf(edit), 1);
      this.draw();
      throw error;
    }
  }

  /** @param {Mark} mark */
  put(mark) {
    const { name, corners } = mark;
    if (!this.marks.includes(mark)) this.marks.push(mark);
    return this.save(async () => {
      const stored = await send("POST", link({ camera: this.camera }, "api/marks"), { name, corners });
      mark.id = stored.id;
      mark.name ||= stored.name;
      this.draw();
    });
  }

  /** @param {Mark} mark */
  drop(mark) {
    this.marks = this.marks.filter((other) => other !== mark);
    return this.save(() => send("DELETE", this.pathOf(mark)));
  }

  /** @param {Mark} mark
   * @param {Fields} fields */
  patch(mark, fields) {
    Object.assign(mark, fields);
    return this.save(() => send("PATCH", this.pathOf(mark), fields));
  }

  /** @param {Mark} mark */
  pathOf(mark) {
    return link({ camera: this.camera }, `api/marks/${mark.id}`);
  }

  /** Requests are sent in turn, since a new mark has its id only once it is stored.
   * @param {() => Promise<unknown>} request */
  save(request) {
    const inTurn = async () => {
      try {
        await request();
      } finally {
        await readState().catch(() => {}); // the poll says that the server is away
        this.unsaved -= 1;
        this.catchUp();
      }
    };
    this.unsaved += 1;
    this.saving = this.saving.then(inTurn, inTurn);
    this.draw();
    return this.saving;
  }

  /** Shows the stored marks, which another device may have changed, unless this one is changing them. */
  catchUp() {
    const stored = cameraNamed(this.camera)?.marks ?? [];
    /** @param {Mark[]} marks */
    const written = (marks) => JSON.stringify(marks.map(({ id, name, corners }) => [id, name, corners]));
    if (this.unsaved || this.isHeld || written(this.marks) === written(stored)) return;
    this.marks = stored.map((each) => Object.assign(this.marks.find(({ id }) => id === each.id) ?? {}, structuredClone(each)));
    this.draw();
  }
}
