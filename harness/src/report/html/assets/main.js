// Ties the page together: the header, search and filters, the selected entry, and the keys.

const STANDINGS = { failed: "failed", missing: "not run", expected: "expected failures", skipped: "skipped", passed: "passed" };

const report = JSON.parse(byId("index").textContent);
const entries = report.entries.map(([name, standing, label, reason], number) =>
  ({ name, standing, label, reason, number, words: `${name} ${label} ${reason}`.toLowerCase() }));
const counts = Object.fromEntries(Object.keys(STANDINGS).map((standing) =>
  [standing, entries.filter((entry) => entry.standing === standing).length]));
const filters = ["all", ...Object.keys(STANDINGS).filter((standing) => counts[standing] > 0 || ["failed", "passed"].includes(standing))];
const count = (number) => number.toLocaleString("en");
const chunks = new Map();
const list = new List(choose);
let filter = "all", viewers = [];

function sectionsOf({ number }) {
  const id = `sections-${Math.floor(number / report.chunk)}`;
  if (!chunks.has(id)) chunks.set(id, JSON.parse(byId(id)?.textContent ?? "[]"));
  return chunks.get(id)[number % report.chunk] ?? [];
}

/** Shows an entry that the user chose, and names it in the address, for links and reloads. */
function choose(entry) {
  history.replaceState(null, "", `#${encodeURIComponent(entry.name)}`);
  show(entry);
}

function show(entry) {
  const isNew = !entry || entry !== list.selected;
  list.select(entry);
  if (!isNew) return;
  viewers = [];
  byId("details").replaceChildren(...(entry ? details(entry) : [emptiness()]));
  byId("details").scrollTop = 0;
  Viewer.active = viewers[0];
}

function details(entry) {
  const sections = sectionsOf(entry).map((section) => renderSection(section, viewers));
  const heading = element(`div.heading.${entry.standing}`, {}, element("span.badge", {}, entry.label), element("h2", {}, nameParts(entry.name)));
  return [heading, ...(sections.length > 0 ? sections : [element("p.card.remark", {}, entry.reason || entry.label)])];
}

function emptiness() {
  return element("div.empty", {}, element("h2", {}, entries.length > 0 ? "Nothing matches" : "Nothing was checked"),
    element("p", {}, entries.length > 0 ? "Try another search or filter." : "No case matched."));
}

function narrow(newFilter = filter) {
  filter = newFilter;
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const shown = entries.filter((entry) => (filter === "all" || entry.standing === filter) && words.every((word) => entry.words.includes(word)));
  for (const button of byId("filters").children) button.setAttribute("aria-pressed", button.value === filter);
  byId("shown").textContent = `${count(shown.length)} of ${count(entries.length)} shown`;
  list.show(shown);
  const linked = shown.find((entry) => location.hash === `#${encodeURIComponent(entry.name)}`);
  show(linked ?? shown[0] ?? null);
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

function nextOutput() {
  Viewer.active = after(viewers, Viewer.active);
  Viewer.active?.node.scrollIntoView({ block: "start" });
  Viewer.active?.stage?.focus();
}

/** What a key does where it was pressed, if the page has a use for it there. */
function actionOf({ key, target }) {
  const moves = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10 };
  if (target === byId("search")) {
    if (key === "Enter" || key === "Escape") return () => list.node.focus();
    return moves[key] && (() => list.move(moves[key]));
  }
  const rows = { j: 1, k: -1, ...(target === list.node && { ...moves, Home: -entries.length, End: entries.length }) }[key];
  if (rows) return () => list.move(rows);
  return {
    "/": () => byId("search").select(),
    "?": () => byId("help").showModal(),
    f: () => narrow(after(filters, filter)),
    o: nextOutput,
    t: switchTheme,
    y: () => document.querySelector(".command button")?.click(),
  }[key];
}

document.addEventListener("keydown", (event) => {
  // AltGr, which some layouts need for brackets, arrives as Ctrl and Alt together.
  if (event.ctrlKey !== event.altKey || event.metaKey || byId("help").open) return;
  const action = actionOf(event);
  action?.();
  if (action || (event.target !== byId("search") && Viewer.active?.press(event.key))) event.preventDefault();
});
addEventListener("hashchange", () => {
  byId("search").value = "";
  narrow("all");
});
byId("search").addEventListener("input", () => narrow());
byId("theme").addEventListener("click", switchTheme);
byId("help-button").addEventListener("click", () => byId("help").showModal());

document.title = `${count(counts.failed)} failed, ${count(counts.passed)} passed · shaderproof`;
byId("title").textContent = report.title;
byId("about").textContent = [...report.devices, `${report.seconds.toFixed(1)} s`].join(" · ");
byId("about").title = [...report.devices, `shaderproof ${report.version}`].join("\n");
byId("filters").append(...filters.map((standing) => element(`button.${standing}`, { value: standing, onclick: () => narrow(standing) },
  element("b", {}, count(counts[standing] ?? entries.length)), STANDINGS[standing] ?? "in all")));
byId("proportions").append(...Object.keys(STANDINGS).filter((standing) => counts[standing] > 0)
  .map((standing) => element(`div.${standing}`, { style: `flex: ${counts[standing]}` })));
narrow();
list.node.focus({ focusVisible: false });
