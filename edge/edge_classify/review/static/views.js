// The two ways of showing events. Each says which events a verdict would go to.

import { get } from "./server.js";

export const $ = (selector) => document.querySelector(selector);

function mark(element, { id, verdict, final_label: name }) {
  const badge = element.querySelector(".verdict");
  element.dataset.event = id;
  element.dataset.verdict = verdict ?? "unverified";
  badge.className = `verdict ${element.dataset.verdict}`;
  badge.textContent = verdict === "relabelled" ? `relabelled ${name}` : element.dataset.verdict;
}

export function markAll(events) {
  for (const event of events) {
    document.querySelectorAll(`[data-event="${event.id}"]`).forEach((each) => mark(each, event));
  }
}

// The event after the one on show, fetched while the person looks.
let ahead = {};

export function forgetAhead() {
  ahead = {};
}

export const one = {
  name: "one",
  size: 1,
  finished: true,

  async show([id], following) {
    const early = ahead.id === id && (await ahead.event);
    this.draw(early || (await get(`events/${id}`)));
    ahead = following ? { id: following, event: get(`events/${following}`).catch(() => null) } : {};
  },

  draw(event) {
    $("#player").pause();
    $("#event").innerHTML = event.html;
    mark($("#event"), event);
  },

  clear() {
    $("#event").replaceChildren();
    delete $("#event").dataset.event;
  },

  get targets() {
    return $("#event").dataset.event ? [Number($("#event").dataset.event)] : [];
  },

  // The stretch of sound in the large picture, as the server takes it.
  get stretch() {
    const axis = $(".large svg")?.dataset;
    if (!axis) return null;
    const [start, end] = [Number(axis.startMs), Number(axis.endMs)];
    return { centre_ms: (start + end) / 2, length_ms: end - start };
  },

  async look(stretch) {
    this.draw(await get(`events/${this.targets[0]}`, stretch));
  },

  async zoom(factor) {
    const stretch = this.stretch;
    if (stretch) await this.look({ ...stretch, length_ms: stretch.length_ms * factor });
  },

  async moveTo(share) {
    const axis = $(".overview svg").dataset;
    const centre = Number(axis.startMs) + share * (axis.endMs - axis.startMs);
    await this.look({ ...this.stretch, centre_ms: centre });
  },

  async play(manner) {
    if (!this.stretch) return;
    const player = $("#player");
    const url = `events/${this.targets[0]}/${manner}.wav?${new URLSearchParams(this.stretch)}`;
    if (!player.paused && player.getAttribute("src") === url) return player.pause();
    player.src = url;
    await player.play();
  },
};

const cards = (selector = "") => [...document.querySelectorAll(`.card${selector}`)];

export const grid = {
  name: "grid",
  size: 8,

  async show(ids) {
    forgetAhead();
    $("#player").pause();
    const events = await Promise.all(ids.map((id) => get(`events/${id}/card`)));
    $("#cards").replaceChildren(...events.map(card));
    scrollTo(0, 0);
  },

  clear() {
    $("#cards").replaceChildren();
  },

  // A card with no picture gets a verdict only if it is picked: nobody has seen it.
  get targets() {
    const picked = cards('[aria-checked="true"]');
    const chosen = picked.length ? picked : cards('[data-verdict="unverified"]:has(svg)');
    return chosen.map((each) => Number(each.dataset.event));
  },

  get finished() {
    return this.targets.length === 0;
  },

  unpick() {
    cards().forEach((each) => (each.ariaChecked = "false"));
  },
};

function card(event) {
  const element = document.createElement("div");
  Object.assign(element, { className: "card", role: "checkbox", ariaChecked: "false", tabIndex: 0 });
  element.innerHTML = event.html;
  element.onclick = () => (element.ariaChecked = String(element.ariaChecked !== "true"));
  element.onkeydown = (press) => {
    if (press.key !== " ") return;
    press.preventDefault();
    element.click();
  };
  mark(element, event);
  return element;
}
