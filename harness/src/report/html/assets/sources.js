// Line coverage: a button in the header, and a dialog with each file's annotated source.

function lineState([hits, branches]) {
  if (hits === null) return "unmeasured";
  if (hits === 0) return "missed";
  return branches.every((taken) => taken > 0) ? "ran" : "partial";
}

/** `coverage` is undefined for a line with no code. */
function renderSourceLine(text, coverage) {
  if (!coverage) return element("span", {}, element("i"), highlight(text), "\n");
  const [hits, branches] = coverage;
  const taken = branches.filter((count) => count > 0).length;
  const marks = { ran: `✓ ${hits}`, partial: `◐ ${taken}/${branches.length}`, missed: "✕", unmeasured: "?" };
  const state = lineState(coverage);
  return element(`span.${state}`, {}, element("i", {}, marks[state]), highlight(text), "\n");
}

function renderSource({ name, summary, missed, text, lines }, at) {
  const title = [name, element(`span.share.${missed > 0 ? "failed" : "passed"}`, {}, summary)];
  return fold("details.card", title, at === 0, () => element("pre.code.annotated", {},
    text.trimEnd().split("\n").map((line, index) => renderSourceLine(line, lines[index + 1]))));
}

function renderSources({ summary, shortfall, gaps, files }) {
  const legend = "✓ ran, in so many cases  ·  ◐ ran, with so many of its branches  ·  ✕ did not run  ·  ? could not be measured";
  // The page's keys are for the cases behind it.
  return element("dialog.sources", { "aria-label": "Line coverage", onkeydown: (event) => event.stopPropagation() },
    element("form", { method: "dialog" }, element("h2", {}, `Line coverage: ${summary}`), element("button", {}, "Close")),
    shortfall && element("p.card.remark.failed", {}, shortfall),
    element("p.more", {}, legend),
    gaps.length > 0 && fold("details.card", `Not measured (${gaps.length})`, false, () => element("pre.code", {},
      gaps.map((gap) => element("span", {}, gap, "\n")))),
    files.map(renderSource));
}

function offerSources(sources) {
  let dialog = null;
  const open = () => (dialog ??= document.body.appendChild(renderSources(sources))).showModal();
  const standing = sources.shortfall ? "failed" : "passed";
  byId("theme").before(element(`button.${standing}`, { id: "sources-button", onclick: open }, `${sources.percent}% of lines`));
}

if (byId("sources")) offerSources(JSON.parse(byId("sources").textContent));
