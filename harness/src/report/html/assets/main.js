// Ties the page together: the header, search and filters, the address, and the keys.

const STANDINGS = { failed: "failed", missing: "not run", expected: "expected failures", skipped: "skipped", passed: "passed" };
const KINDS = {
  changed: "changed picture", no_golden: "no golden", expectation: "expectation", error: "error", validation: "validation",
  audit: "audit", crash: "crash", timeout: "timeout", orphan: "orphaned golden", surprise: "unexpected", warning: "warning",
};

const report = JSON.parse(byId("index").textContent);
const entries = report.entries.map(([name, standing, label, reason, kinds], number) =>
  ({ name, standing, label, reason, kinds, number, words: `${name} ${label} ${reason}`.toLowerCase() }));
const passes = (entry, filter) => filter === "all" || entry.standing === filter || entry.kinds.includes(filter);
const countOf = (filter) => entries.filter((entry) => passes(entry, filter)).length;
const standings = Object.keys(STANDINGS).filter((standing) => countOf(standing) > 0 || ["failed", "passed"].includes(standing));
const kinds = Object.keys(KINDS).filter((kind) => countOf(kind) > 0);
const spellCount = (number) => number.toLocaleString("en");
const chunks = new Map();
const details = new Details();
const list = new List((entry) => show(entry, "pushState"));
let filter = "all";

function sectionsOf({ number }) {
  const id = `sections-${Math.floor(number / report.chunk)}`;
  if (!chunks.has(id)) chunks.set(id, JSON.parse(byId(id)?.textContent ?? "[]"));
  return chunks.get(id)[number % report.chunk] ?? [];
}

const hashOf = (name) => `#${encodeURI(name).replaceAll("#", "%23")}`;

/** Shows an entry, or none, and names it in the address with one of the history's two methods. */
function show(entry, method, state = null) {
  const hash = entry ? hashOf(entry.name) : "";
  if (hash !== location.hash) history[method](state, "", location.pathname + location.search + hash);
  const isNew = entry !== list.selected;
  list.select(entry);
  if (entry && isNew) details.show(entry, sectionsOf(entry));
  else if (!entry && entries.length > 0) details.explain("Nothing matches", "Try another search or filter.");
  else if (!entry) details.explain("Nothing was checked", "No case matched.");
}

/** Fills the list with the entries that the search and the filter leave. */
function fillList() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  list.show(entries.filter((entry) => passes(entry, filter) && words.every((word) => entry.words.includes(word))));
  for (const button of document.querySelectorAll(".filter")) button.setAttribute("aria-pressed", button.value === filter);
  byId("shown").textContent = `${spellCount(list.entries.length)} of ${spellCount(entries.length)} shown`;
}

/** The cases that pass by while a search is typed take one step of the history between them. */
function narrow(newFilter = filter) {
  filter = newFilter;
  fillList();
  const entry = list.entries.includes(list.selected) ? list.selected : list.entries[0] ?? null;
  show(entry, history.state === "narrowed" ? "replaceState" : "pushState", "narrowed");
}

/** Shows the case that the address names, as the page writes that or as the terminal prints it. */
function followAddress() {
  const written = location.hash.slice(1);
  const name = decoded(written);
  const asTyped = (entry) => new URL(`#${entry.name}`, location).hash === location.hash;
  const entry = written ? entries.find((known) => known.name === name) ?? entries.find(asTyped) : entries[0];
  if (!list.entries.includes(entry)) {
    byId("search").value = "";
    filter = "all";
    fillList();
  }
  if (entry || !written) return show(entry ?? null, "replaceState");
  list.select(null);
  details.explain("No such case", "This report has no case called ", element("code", {}, name), ".");
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

/** What a key does where it was pressed, if the page has a use for it there. */
function actionOf({ key, target, shiftKey }) {
  const moves = { ArrowDown: 1, ArrowUp: -1 };
  if (target === byId("search")) {
    if (key === "Enter" || key === "Escape") return () => list.node.focus();
    return moves[key] && (() => list.move(moves[key]));
  }
  const isInList = target === list.node;
  const rows = { j: 1, k: -1, ...(isInList && { ...moves, Home: -entries.length, End: entries.length }) }[key];
  if (rows) return () => list.move(rows);
  const pages = { PageDown: 1, PageUp: -1, ...(isInList && { " ": shiftKey ? -1 : 1 }) }[key];
  if (pages && !target.closest(".code")) return () => details.scrollPages(pages);
  return {
    "/": () => byId("search").select(),
    "?": () => byId("help").showModal(),
    Enter: isInList && (() => details.node.focus()),
    f: () => narrow(after(["all", ...standings, ...kinds], filter)),
    o: () => details.nextOutput(),
    t: switchTheme,
    y: () => document.querySelector(".command button")?.click(),
  }[key];
}

function filterButton(value, label) {
  const onclick = () => narrow(value === filter ? "all" : value);
  return element(`button.filter.${value}`, { value, onclick }, element("b", {}, spellCount(countOf(value))), " ", label);
}

document.addEventListener("keydown", (event) => {
  // AltGr, which some layouts need for brackets, arrives as Ctrl and Alt together.
  if (event.ctrlKey !== event.altKey || event.metaKey || byId("help").open) return;
  const action = actionOf(event);
  if (action) action();
  if (action || (event.target !== byId("search") && details.active?.press(event.key))) event.preventDefault();
});
addEventListener("popstate", followAddress);
addEventListener("scroll", () => details.markActive());
byId("search").addEventListener("input", () => narrow());
byId("theme").addEventListener("click", switchTheme);
byId("help-button").addEventListener("click", () => byId("help").showModal());

document.title = `${spellCount(countOf("failed"))} failed, ${spellCount(countOf("passed"))} passed · shaderproof`;
byId("title").textContent = report.title;
byId("about").textContent = [...report.devices, `${report.seconds.toFixed(1)} s`].join(" · ");
byId("about").title = [...report.devices, `shaderproof ${report.version}`].join("\n");
byId("filters").append(filterButton("all", "in all"), ...standings.map((standing) => filterButton(standing, STANDINGS[standing])));
byId("kinds").append(...kinds.map((kind) => filterButton(kind, KINDS[kind])));
byId("proportions").append(...standings.filter(countOf).map((standing) => element(`div.${standing}`, { style: `flex: ${countOf(standing)}` })));
fillList();
followAddress();
list.node.focus({ focusVisible: false });
