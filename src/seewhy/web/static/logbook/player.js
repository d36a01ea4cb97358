// @ts-check
// A camera's picture, which plays its recordings from any time, one piece after another.

import { ask, button, element, icon, link, on } from "../common.js";
import { Scene } from "./scene.js";
import { cameraNamed, clockAfter, dayName } from "./state.js";

/** @typedef {{ start: number, end: number, clock: string, video: HTMLVideoElement }} Piece */

export class Player {
  /** @param {string} camera
   * @param {AbortSignal} signal */
  constructor(camera, signal) {
    this.camera = camera;
    /** Is told the time that plays, in seconds since 1970, or null when none does.
     * @type {(time: number | null) => void} */
    this.ontime = () => {};
    this.playing = new AbortController();
    /** @type {HTMLVideoElement | null} */
    this.video = null;
    this.scene = new Scene(camera, signal);
    this.caption = element("span", { class: "caption" });
    this.pause = button({ class: "icon", onclick: () => this.toggle() });
    const back = button({ onclick: () => this.stop() }, cameraNamed(camera).live ? "Back to live" : "Stop");
    this.controls = element("div", { class: "row" }, this.pause, back);
    const bar = element("div", { class: "player-bar" }, this.caption, this.controls);
    this.element = element("section", { class: "player", "aria-label": "The camera's picture" }, this.scene.element, bar);
    signal.addEventListener("abort", () => this.playing.abort());
    on("polled", () => this.controls.hidden && this.showRest(), signal);
    this.stop();
  }

  /** Plays from a time, in seconds since 1970. Returns whether a recording holds it.
   * @param {number} time */
  async playFrom(time) {
    this.playing.abort();
    this.playing = new AbortController();
    const { signal } = this.playing;
    this.video?.pause();
    this.element.classList.add("loading");
    const piece = await this.load(time, signal);
    this.controls.hidden = false;
    if (piece) this.play(piece, signal);
    else this.end("No recording holds this time");
    return piece !== null;
  }

  stop() {
    this.playing.abort();
    this.end("");
    this.controls.hidden = true;
    this.showRest();
    this.ontime(null);
  }

  toggle() {
    if (!this.video || this.element.classList.contains("loading")) return;
    if (this.video.paused) this.video.play();
    else this.video.pause();
  }

  showRest() {
    const { live, fault } = cameraNamed(this.camera);
    this.caption.textContent = live ? (fault ? "The last picture" : "Live") : "Press the timeline to play";
  }

  /** Begins to fetch the piece of footage from a time, if there is one.
   * @param {number} at
   * @param {AbortSignal} signal
   * @returns {Promise<Piece | null>} */
  async load(at, signal) {
    const { camera } = this;
    const piece = await ask(link({ camera, at }, "api/piece"), { signal });
    if (!piece.clock) return null;
    const src = link({ camera, at: piece.start, seconds: piece.end - piece.start }, "api/footage");
    const video = element("video", { src, preload: "auto", playsinline: "" });
    video.muted = true;
    return { ...piece, video };
  }

  /** Plays a piece once it has come, and fetches the next meanwhile.
   * @param {Piece} piece
   * @param {AbortSignal} signal */
  async play({ start, end, clock, video }, signal) {
    const showTime = () => {
      const now = clockAfter(clock, video.currentTime);
      this.caption.textContent = `${dayName(now, { weekday: "short", day: "numeric", month: "short" })} ${now.slice(11)}`;
      this.pause.replaceChildren(icon(video.paused ? "play" : "pause"));
      this.pause.ariaLabel = video.paused ? "Play" : "Pause";
      this.ontime(start + video.currentTime);
    };
    showTime();
    this.element.classList.add("loading");
    const hasBegun = await video.play().then(() => true, () => false);
    if (signal.aborted) return video.pause();
    if (!hasBegun) return this.end("This recording cannot be played");
    this.show(video);
    const next = this.load(end, signal);
    for (const news of ["timeupdate", "play", "pause"]) {
      video.addEventListener(news, () => this.video === video && showTime(), { signal });
    }
    const goOn = async () => {
      const piece = await next;
      if (piece) this.play(piece, signal);
      else this.end("The recording ends here");
    };
    video.addEventListener("ended", goOn, { signal, once: true });
  }

  /** @param {HTMLVideoElement | null} video */
  show(video) {
    this.video?.removeAttribute("src");
    this.video?.load(); // which frees its decoder
    this.video = video;
    this.scene.showVideo(video);
    this.pause.hidden = !video;
    this.element.classList.remove("loading");
  }

  /** @param {string} words */
  end(words) {
    this.show(null);
    this.caption.textContent = words;
  }
}
