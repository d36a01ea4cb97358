// @ts-check
// Videos on the page: how they are counted and labelled, and their player.

import { button, count, element, icon, link } from "./common.js";

/** @typedef {{ id: number, stamp: string, time: number, seconds: number | null }} Moment */

// The length of each clip that the server converts.
const CLIP_SECONDS = 8;
// A clip that is shorter than this holds only the video's last frame.
const LAST_FRAME_SECONDS = 0.5;

/**
 * "3 photos", "1 video" or "3 photos and 1 video".
 * @param {number} total of photos and videos
 * @param {number} videos
 */
export function countItems(total, videos) {
  const photos = count(total - videos, "photo");
  if (!videos) return photos;
  return videos === total ? count(videos, "video") : `${photos} and ${count(videos, "video")}`;
}

/**
 * "0:07", "12:05" or "1:02:05".
 * @param {number} seconds
 */
export function clockOf(seconds) {
  const minutes = Math.floor(seconds / 60);
  const twoDigits = (/** @type {number} */ value) => String(Math.floor(value % 60)).padStart(2, "0");
  const start = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${twoDigits(minutes)}`;
  return `${start}:${twoDigits(seconds)}`;
}

/**
 * A video's length, after the time of the moment unless that is its start.
 * @param {Moment} moment
 */
export function timeLabel({ time, seconds }) {
  const length = seconds && clockOf(Math.max(1, Math.round(seconds)));
  return [time >= 1 && clockOf(time), length].filter(Boolean).join(" / ");
}

/**
 * Plays a video from a moment: the file itself if the browser can, and otherwise clips that the server converts.
 * @param {Moment} moment
 * @param {() => void} onFailure
 */
export function player(moment, onFailure) {
  const src = `${link({ stamp: moment.stamp }, `photos/${moment.id}/video`)}#t=${moment.time}`;
  const video = element("video", { src, controls: "", autoplay: "", playsinline: "" });
  const box = element("div", { id: "player" }, video);
  const convert = () => {
    const time = Math.max(moment.time, video.currentTime);
    release(video);
    new ClipPlayer(box, moment, onFailure).playFrom(time);
  };
  video.onerror = convert;
  video.onloadedmetadata = () => video.videoWidth || convert(); // the browser may know the sound's codec alone
  return box;
}

/**
 * Ends what `player` made.
 * @param {Element} box
 */
export function removePlayer(box) {
  box.querySelectorAll("video").forEach(release);
  box.remove();
}

/**
 * Takes a video off the page and calls off its download.
 * @param {HTMLVideoElement} video
 */
function release(video) {
  video.onerror = null;
  video.onloadedmetadata = null;
  video.remove();
  video.removeAttribute("src");
  video.load();
}

// Plays one clip while the next is being converted, under controls that span the whole video.
class ClipPlayer {
  /**
   * @param {HTMLElement} box
   * @param {Moment} moment
   * @param {() => void} onFailure
   */
  constructor(box, moment, onFailure) {
    this.box = box;
    this.moment = moment;
    this.onFailure = onFailure;
    /** @type {HTMLVideoElement | null} */
    this.shown = null;
    this.isFinished = false;
    this.isWaiting = false;
    this.toggle = button({ class: "icon", onclick: () => this.pauseOrPlay() });
    this.clock = element("span");
    this.slider = element("input", { type: "range", max: moment.seconds, step: "any", "aria-label": "Time" });
    this.slider.hidden = !moment.seconds; // an older library does not know it until it is indexed again
    this.slider.onchange = () => this.playFrom(Number(this.slider.value));
    box.append(element("div", { class: "row" }, this.toggle, this.slider, this.clock));
  }

  /** @param {number} start in seconds */
  playFrom(start) {
    for (const video of this.box.querySelectorAll("video")) if (video !== this.shown) release(video);
    this.shown?.pause();
    this.play(this.load(start), start);
  }

  /** @param {number} start in seconds */
  load(start) {
    const query = { start: start.toFixed(3), seconds: CLIP_SECONDS, stamp: this.moment.stamp };
    const src = link(query, `photos/${this.moment.id}/clip`);
    const clip = element("video", { src, preload: "auto", playsinline: "", hidden: "" });
    clip.onerror = this.onFailure;
    clip.onclick = () => this.pauseOrPlay();
    this.box.prepend(clip);
    return clip;
  }

  /**
   * Plays a clip as soon as it has come. Until then, the picture of the one before stays.
   * @param {HTMLVideoElement} clip
   * @param {number} start in seconds
   */
  play(clip, start) {
    this.isFinished = false;
    this.isWaiting = clip.readyState < clip.HAVE_METADATA;
    this.showTime(start);
    this.showToggle();
    if (this.isWaiting) {
      clip.onloadedmetadata = () => this.play(clip, start);
      return;
    }
    if (this.shown) release(this.shown);
    this.shown = clip;
    clip.hidden = false;
    const end = start + CLIP_SECONDS;
    const { seconds } = this.moment;
    const goesOn = seconds ? end < seconds : clip.duration > LAST_FRAME_SECONDS;
    const next = goesOn && this.load(end);
    clip.onended = () => {
      if (next) this.play(next, end);
      else this.isFinished = true;
    };
    clip.ontimeupdate = () => clip.paused || this.showTime(start + clip.currentTime);
    clip.onplay = () => this.showToggle();
    clip.onpause = () => this.showToggle();
    clip.play().catch(() => this.showToggle()); // a browser may want a press before it plays sound
  }

  pauseOrPlay() {
    if (this.isWaiting) return;
    if (this.isFinished) this.playFrom(0);
    else if (this.shown?.paused) this.shown.play();
    else this.shown?.pause();
  }

  showToggle() {
    const isPaused = this.shown?.paused;
    this.toggle.disabled = this.isWaiting;
    this.toggle.ariaLabel = isPaused ? "Play" : "Pause";
    this.toggle.replaceChildren(icon(isPaused ? "play" : "pause"));
  }

  /** @param {number} time in seconds */
  showTime(time) {
    if (!this.slider.matches(":active")) this.slider.value = time;
    const { seconds } = this.moment;
    const length = seconds ? ` / ${clockOf(Math.round(seconds))}` : "";
    this.clock.textContent = this.isWaiting ? "Converting…" : clockOf(time) + length;
  }
}
