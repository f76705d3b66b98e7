// The queue, the verdicts and the keys.

import { get, post } from "./server.js";
import { $, forgetAhead, grid, markAll, one } from "./views.js";

const MAX_SHORTCUTS = 9;
const KEYS = {
  c: "confirm", x: "reject", r: "relabel", u: "undo", g: "switchView", s: "slowed", h: "heterodyne",
  "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", arrowleft: "previous", arrowright: "next",
};

let queue = { event_ids: [], total: 0 };
let position = 0;
let view = one;
let work = Promise.resolve();
let waiting = 0;
const undoable = [];
const shortcuts = [];

// One step at a time, in the order asked, so that a quick typist's verdicts reach the right events.
// After a failure the steps already waiting are dropped: they were meant for other events.
function inTurn(step) {
  waiting += 1;
  $("main").ariaBusy = "true";
  const first = waiting === 1;
  work = work
    .then(async () => {
      if (first) $("#problem").hidden = true;
      if ($("#problem").hidden) await step();
    })
    .catch(complain)
    .finally(() => ($("main").ariaBusy = String(--waiting > 0)));
}

function complain(error) {
  if (error.name === "AbortError") return; // Playback was cut short by moving on.
  $("#problem").textContent = error.message;
  $("#problem").hidden = false;
}

async function loadQueue() {
  const filters = [...new FormData($("#filters"))].filter(([, value]) => value);
  queue = await get("queue", filters);
  position = 0;
  forgetAhead();
  await show();
}

async function show() {
  const ids = queue.event_ids.slice(position, position + view.size);
  const last = ids.length > 1 ? ` to ${(position + ids.length).toLocaleString()}` : "";
  const place = `${(position + 1).toLocaleString()}${last} of ${queue.total.toLocaleString()}`;
  $("#position").textContent = ids.length ? place : "";
  try {
    if (ids.length) await view.show(ids, queue.event_ids[position + view.size]);
    else view.clear();
  } catch (error) {
    view.clear();
    throw error;
  } finally {
    reveal(view.name, ids.length ? view.name : "finished");
  }
}

function reveal(tab, section) {
  for (const name of ["one", "grid", "precision", "finished"]) $(`#${name}`).hidden = name !== section;
  for (const button of $("nav").children) button.ariaPressed = String(button.dataset.do === tab);
  $("#actions").hidden = tab === "precision";
}

async function move(steps) {
  const held = queue.event_ids.length;
  position = Math.min(Math.max(position + steps * view.size, 0), held);
  await (position === held && held < queue.total ? loadQueue() : show());
}

async function judge(verdict, label = "") {
  const events = view.targets;
  if (!events.length) return;
  const answer = await post("verdicts", { events, verdict, label });
  undoable.push({ events, verdicts: answer.verdicts, queue, position, view });
  $("[data-do=undo]").disabled = false;
  const name = answer.events[0].final_label; // Null if the name given was "noise".
  if (label && name) addShortcut(name);
  markAll(answer.events);
  grid.unpick();
  if (view.finished) await move(1);
}

async function undo() {
  const last = undoable.at(-1);
  if (!last) return;
  await post("undo", { events: last.events, verdicts: last.verdicts });
  ({ queue, position, view } = undoable.pop());
  forgetAhead();
  $("[data-do=undo]").disabled = !undoable.length;
  await show();
}

function addShortcut(name) {
  if (shortcuts.includes(name) || shortcuts.length === MAX_SHORTCUTS) return;
  const button = document.createElement("button");
  const key = Object.assign(document.createElement("kbd"), { textContent: shortcuts.push(name) });
  button.append(`${name} `, key);
  button.onclick = () => inTurn(() => judge("relabelled", name));
  $("#shortcuts").append(button);
  if (![...$("#names").options].some((option) => option.value === name)) {
    $("#names").append(new Option("", name));
  }
  const labels = $("[name=label]");
  if (![...labels.options].some((option) => option.value === name)) labels.add(new Option(name, name));
}

async function showPrecision() {
  const { html } = await get("precision", { precision: $("#target").value / 100 });
  $("#curves").innerHTML = html;
  $("#no-curves").hidden = Boolean(html);
  reveal("precision", "precision");
}

async function showAs(chosen) {
  view = chosen;
  await show();
}

const STEPS = {
  confirm: () => judge("confirmed"),
  reject: () => judge("rejected"),
  undo,
  previous: () => move(-1),
  next: () => move(1),
  one: () => showAs(one),
  grid: () => showAs(grid),
  switchView: () => showAs(view === one ? grid : one),
  precision: showPrecision,
  zoomIn: () => view === one && one.zoom(0.5),
  zoomOut: () => view === one && one.zoom(2),
};

// These start at once, as a browser plays sound and opens a phone's keyboard only on a gesture.
const GESTURES = {
  slowed: () => view === one && one.play("slowed").catch(complain),
  heterodyne: () => view === one && one.play("heterodyne").catch(complain),
  relabel() {
    $("#name").value = $("#naming").returnValue = "";
    $("#naming").showModal();
  },
};

const perform = (name) => (name in GESTURES ? GESTURES[name]() : inTurn(STEPS[name]));

document.addEventListener("click", ({ target, clientX }) => {
  const name = target.closest("[data-do]")?.dataset.do;
  const strip = target.closest(".overview svg")?.getBoundingClientRect();
  if (name) perform(name);
  else if (strip) inTurn(() => one.moveTo((clientX - strip.left) / strip.width));
});

document.addEventListener("keydown", (press) => {
  const typing = press.target.closest("input, select") || $("#naming").open;
  if (typing || press.ctrlKey || press.metaKey || press.altKey || $("#actions").hidden) return;
  if (press.repeat) return; // A key held down must not judge events that nobody has seen.
  const [name, number] = [KEYS[press.key.toLowerCase()], Number(press.key)];
  if (name || number) press.preventDefault();
  if (name) perform(name);
  else if (number) inTurn(() => shortcuts[number - 1] && judge("relabelled", shortcuts[number - 1]));
});

$("#naming form").addEventListener("submit", ({ submitter }) => {
  const name = $("#name").value;
  $("#name").blur();
  if (submitter.value) inTurn(() => judge("relabelled", name));
});

$("#filters").addEventListener("change", ({ target }) => {
  if (target.type !== "date") target.blur(); // Give the keys back. A date changes as it is typed.
  inTurn(loadQueue);
});
$("#target").addEventListener("change", () => inTurn(showPrecision));
$("#filtering").open = matchMedia("(min-width: 901px)").matches;
inTurn(loadQueue);
