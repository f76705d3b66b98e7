// Where the person is: the queue, the position in it and the view. A reload returns there.

import { filtersInForm, putInForm, reconciled, showFilters } from "./filters.js";
import { grid } from "./grid.js";
import { showMap, showWorkload } from "./nights.js";
import { one } from "./one.js";
import { $, $$, SURVEY, complain } from "./page.js";
import { showPrecision } from "./precision.js";
import { FIRST_LENGTH, Queue, openQueue } from "./queue.js";
import { get } from "./server.js";

const WITHOUT_QUEUE = { nights: showMap, precision: showPrecision };

export const place = { queue: new Queue({}, FIRST_LENGTH), position: 0, view: one, tab: "one" };
let lastShowingFailed = false;

export const idsSoFar = () => place.queue.ids.slice(0, place.position + place.view.size);

export async function goTo(changes) {
  lastShowingFailed = false;
  Object.assign(place, changes);
  if (changes.queue) putInForm(place.queue.filters);
  const { queue, position, view, tab } = place;
  const showInstead = WITHOUT_QUEUE[tab];
  grid.isDense = queue.filters.order === "together";
  for (const other of [one, grid]) if (other !== view || showInstead) other.clear();
  let ids = [];
  try {
    if (queue.byNight && !showInstead) await queue.reach(position, view.size);
    ids = queue.ids.slice(position, position + view.size);
    remember(ids[0]);
    showPosition();
    if (showInstead) await showInstead(queue.filters);
    else if (ids.length) await view.show(ids, queue.following(position + view.size));
    else await showEnd();
  } catch (error) {
    view.clear(); // What was on show is not the event at this position.
    lastShowingFailed = true;
    throw error;
  } finally {
    showSection(showInstead || ids.length || lastShowingFailed ? tab : "finished");
  }
  if (ids.length || showInstead) showWorkload(queue.filters, queue.byNight && tab === "one" ? ids[0] : null);
  if (changes.queue) queue.count().then(showPosition, () => {});
}

export async function move(steps) {
  const { queue, view } = place;
  if (lastShowingFailed && steps > 0) return goTo({}); // Or an event would be skipped unseen.
  const wanted = Math.max(place.position + steps * view.size, 0);
  if (!queue.byNight) await queue.reach(wanted);
  if (queue.cameFrom && wanted >= queue.ids.length) return goBack(queue.cameFrom);
  await goTo({ position: Math.min(wanted, queue.ids.length) });
}

export async function applyFilters(filters, changes = {}) {
  const queue = await openQueue(filters);
  one.forgetAhead();
  await goTo({ queue, position: 0, ...changes });
}

// Returns to a place that was kept with the ids shown up to it.
export async function goBack({ ids, ...from }) {
  from.queue.endWith(ids);
  one.forgetAhead();
  await goTo(from);
}

export async function skipNight() {
  if (!place.queue.byNight || !one.state) return;
  place.queue.passedNights.push(one.state.id);
  place.queue.endWith(idsSoFar());
  await move(1);
}

// Shows a grid of the sounds like the one on show, and then takes up the nights again.
export async function showTogether() {
  if (!one.state || !$("#night [data-do=together]")) return;
  const queue = await openQueue({ ...place.queue.filters, order: "together", like: one.state.id });
  queue.cameFrom = { ...place, ids: place.queue.ids.slice(0, place.position) };
  await goTo({ queue, position: 0, view: grid, tab: "grid" });
}

export async function resumeFromAddress() {
  const asked = Object.fromEntries(new URLSearchParams(location.search));
  const before = history.state?.survey === SURVEY && history.state;
  const unknown = putInForm(asked);
  const length = Math.max(Number.parseInt(asked.length) || 0, FIRST_LENGTH);
  let problem = unknown.length && new Error(`The ${unknown.join(" and ")} in the address could not be used.`);
  const queue = await openQueue(reconciled(filtersInForm()), length).catch((error) => {
    problem = error;
    putInForm({});
    return openQueue(filtersInForm());
  });
  showFilters(!queue.byNight && matchMedia("(min-width: 901px)").matches);
  const view = asked.view === "grid" ? grid : one;
  const tab = asked.view in WITHOUT_QUEUE ? asked.view : view.name;
  const id = Number(asked.event);
  let position = 0;
  if (before && !problem) {
    queue.resume(before);
    position = before.position;
  } else if (id && !problem) {
    // The address has come from elsewhere. Its event may have been judged, and so have left the queue.
    if (!queue.ids.includes(id) && (await get(`events/${id}/card`).catch(() => false))) queue.resume({ ids: [id] });
    position = Math.max(queue.ids.indexOf(id), 0);
  }
  // The events that were on show are gone if their recordings have been analysed again.
  await goTo({ queue, position, view, tab }).catch(() => applyFilters(queue.filters));
  if (problem) complain(problem);
}

// The address holds the filters and the event. The tab's history also holds the events before it.
function remember(event) {
  const { queue, position, tab } = place;
  const length = Math.max(queue.length, queue.ids.length > 2 * FIRST_LENGTH ? queue.ids.length : 0);
  const extras = { view: tab, ...(event && { event }), ...(length > FIRST_LENGTH && { length }) };
  const state = { survey: SURVEY, ids: idsSoFar(), position, passedNights: queue.passedNights };
  history.replaceState(state, "", `?${new URLSearchParams({ ...queue.filters, ...extras })}`);
}

function showPosition() {
  const { queue, position, view } = place;
  const last = Math.min(position + view.size, queue.ids.length);
  const range = [...new Set([position + 1, last])].map((each) => each.toLocaleString()).join(" to ");
  const total = queue.total === null ? "…" : Math.max(queue.total, queue.ids.length).toLocaleString();
  $("#position").textContent = position < last && !queue.byNight ? `${range} of ${total}` : "";
}

function showSection(section) {
  const { queue, tab } = place;
  const shown = section === "finished" && queue.byNight ? [section, "nights"] : [section];
  for (const each of $$("main > section")) each.hidden = !shown.includes(each.id);
  for (const button of $$("nav button")) button.ariaPressed = String(button.dataset.do === tab);
  for (const each of $$("#actions, .queue-only")) each.hidden = tab in WITHOUT_QUEUE;
  for (const each of $$("#night, [data-do=skipNight]")) each.hidden = !(queue.byNight && section === "one");
  $("#disputes").hidden = queue.filters.verdict !== "disputed" || tab in WITHOUT_QUEUE;
  $("#disputes a").href = `disagreements.csv?${new URLSearchParams(queue.filters)}`;
}

async function showEnd() {
  place.view.clear();
  const { title, words, choices } = await (place.queue.byNight ? endOfNights() : endOfEvents());
  $("#finished h2").textContent = title;
  $("#skipped").textContent = words;
  for (const each of $$("#finished .choices > *")) each.hidden = !choices[each.dataset.do ?? each.id];
}

async function endOfEvents() {
  const skipped = place.queue.holdsUnjudged && (await place.queue.countUnjudged());
  const events = skipped === 1 ? "1 event, which has" : `${skipped.toLocaleString()} events, which have`;
  const none = place.queue.holdsUnjudged ? "None is left without a verdict." : "";
  showWorkload(place.queue.filters);
  return {
    title: "No more events match these filters.",
    words: skipped ? `You skipped ${events} no verdict yet.` : none,
    choices: { revisit: skipped, allNights: true },
  };
}

async function endOfNights() {
  const { filters } = place.queue;
  const [{ nights, undated, what_waits, most_decisions, to_look_at_again }] = await Promise.all([showWorkload(filters), showMap(filters)]);
  const isNarrowed = ["label", "site", "first_night", "last_night"].some((name) => filters[name]);
  const skipped = most_decisions - to_look_at_again;
  const words = [
    skipped && `Events with no verdict yet: ${skipped.toLocaleString()}.`,
    to_look_at_again && `Events marked unsure, or named only as a group: ${to_look_at_again.toLocaleString()}.`,
  ];
  const waiting = `${what_waits} still ${nights === 1 && !undated ? "waits" : "wait"}`;
  return {
    title: `${nights ? waiting : "Nothing left to check"}${isNarrowed ? " within these filters" : ""}.`,
    words: words.filter(Boolean).join(" "),
    choices: { revisit: skipped, lookAgain: to_look_at_again, allNights: isNarrowed, onward: !nights && !isNarrowed, browse: !nights },
  };
}
