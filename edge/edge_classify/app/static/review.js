// The keys and buttons, and what each does.

import { canBeRead, offerOf } from "./evidence.js";
import { putInForm, reconciled, showFilters, whenFiltersChange } from "./filters.js";
import { refreshSteps } from "./frame.js";
import { grid } from "./grid.js";
import { filtersOf } from "./nights.js";
import { one, play } from "./one.js";
import { $, complain, inTurn } from "./page.js";
import { applyFilters, goTo, move, place, resumeFromAddress, showTogether, skipNight } from "./place.js";
import { acceptScore, askForScore } from "./precision.js";
import { learn, moreLikeThis } from "./species.js";
import { accept, addCall, judge, relabel, shortcuts, undo, writeNote } from "./verdicts.js";

const KEYS = {
  c: "confirm", x: "reject", r: "relabel", "?": "unsure", n: "note", a: "addCall", u: "undo",
  m: "moreLikeThis", l: "learn", y: "accept", t: "together", k: "skipNight",
  g: "switchView", s: "slowed", h: "heterodyne", b: "surroundings", z: "zoomToBox",
  "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", "]": "narrower", "[": "wider",
  arrowleft: "previous", arrowright: "next",
};

const showAs = (view) => goTo({ view, tab: view.name });
const changeFilters = (changes, name) => applyFilters(reconciled({ ...place.queue.filters, ...changes }, name));

// These wait their turn.
const STEPS = {
  undo,
  learn,
  moreLikeThis,
  skipNight,
  together: showTogether,
  previous: () => move(-1),
  next: () => move(1),
  one: () => showAs(one),
  grid: () => showAs(grid),
  switchView: () => showAs(place.view === one ? grid : one),
  nights: () => goTo({ tab: "nights" }),
  precision: () => goTo({ tab: "precision" }),
  revisit: () => changeFilters({ verdict: "unjudged" }),
  lookAgain: () => changeFilters({ verdict: "look again" }, "verdict"),
  allNights: () => applyFilters({ order: "nights", verdict: "unjudged" }),
  browse: () => changeFilters({ order: "rare" }, "order").then(() => showFilters(true)),
  zoomIn: () => one.zoomTime(0.5),
  zoomOut: () => one.zoomTime(2),
  narrower: () => one.zoomFrequency(0.5),
  wider: () => one.zoomFrequency(2),
  zoomToBox: one.zoomToBox,
  surroundings: one.toggleSurroundings,
};

// These act on what is on the screen now. A browser plays sound and opens a phone's keyboard only during a gesture.
const AT_ONCE = {
  confirm: () => judge("confirmed"),
  reject: () => judge("rejected"),
  unsure: () => judge("unsure"),
  relabel,
  accept,
  slowed: () => one.play("slowed").catch(complain),
  heterodyne: () => one.play("heterodyne").catch(complain),
  note: writeNote,
  addCall,
  filters: () => showFilters(),
};

function perform(name) {
  if (name in STEPS) inTurn(STEPS[name]);
  else if (name in AT_ONCE) AT_ONCE[name]();
  else if (shortcuts[name - 1]) judge("relabelled", shortcuts[name - 1]);
}

function saveAcceptance(row, score) {
  inTurn(async () => {
    await acceptScore(row, score);
    refreshSteps();
    await applyFilters(place.queue.filters);
  });
}

// What a click does, by the element that it falls in.
const CLICKS = {
  "[data-do]": ({ dataset }) => perform(dataset.do),
  "#evidence.seen [data-name]": ({ dataset }) => judge("relabelled", dataset.name, { isChosenBeside: true }),
  "[data-sound]": ({ dataset }) => play(dataset.sound).catch(complain),
  "[data-question]": ({ dataset }) => inTurn(() => changeFilters({ label: dataset.question }, "label")),
  "button.mark": (mark) => inTurn(() => applyFilters(filtersOf(mark), { tab: place.view.name })),
  "[data-withdraw]": (button) => saveAcceptance(button.closest("tr"), null),
  "[data-accept]": async (button) => {
    const score = await askForScore(button.closest("tr"));
    if (score !== null) saveAcceptance(button.closest("tr"), score);
  },
  ".overview svg": (_, click) => inTurn(() => one.moveTo(click)),
};

document.addEventListener("click", (click) => {
  if (click.detail > 1 && click.target.closest(".verdicts, #shortcuts, [data-name]")) return;
  const selector = Object.keys(CLICKS).find((each) => click.target.closest(each));
  CLICKS[selector]?.(click.target.closest(selector), click);
});

document.addEventListener("keydown", (press) => {
  // Held down on a button, Enter would click it again and again.
  if (press.repeat && press.key === "Enter") return press.preventDefault();
  const typing = press.target.closest("input:not([type=range]), select") || $("dialog[open]");
  const sliding = press.target.type === "range" && press.key.startsWith("Arrow");
  const withModifier = (press.ctrlKey || press.metaKey || press.altKey) && !press.getModifierState("AltGraph");
  if (typing || sliding || withModifier || press.repeat || $("#actions").hidden) return;
  const key = press.key.toLowerCase();
  const [name, offer] = [KEYS[key] ?? (/^[1-9]$/.test(key) && key), offerOf(key)];
  if (!name && !offer) return;
  press.preventDefault();
  if (name) perform(name);
  else if (canBeRead(offer)) judge("relabelled", offer.dataset.name, { isChosenBeside: true });
  else complain({ message: `That press was not taken. Its key stands for ${offer.dataset.name}: look, and press again.` });
});

whenFiltersChange((filters) => inTurn(() => applyFilters(filters), () => putInForm(place.queue.filters)));

$("#contrast").addEventListener("change", () => {
  one.forgetAhead();
  inTurn(one.redraw);
});
$("#contrast").addEventListener("pointerup", ({ target }) => target.blur());

$("#reviewer").value = localStorage.getItem("reviewer") ?? $("#reviewer").value;
$("#reviewer").addEventListener("change", ({ target }) => {
  localStorage.setItem("reviewer", target.value);
  target.blur();
});

$("#target").addEventListener("change", () => inTurn(STEPS.precision));
inTurn(resumeFromAddress);
