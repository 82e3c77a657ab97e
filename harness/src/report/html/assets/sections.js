// Turns each kind of section of an entry into elements.

const card = (title, ...children) => element("section.card", {}, element("h3", {}, title), children);

/** A fold whose contents are built when it first opens. */
function fold(selector, title, isOpen, build) {
  const node = element(selector, { open: isOpen ? "" : null }, element("summary", {}, title));
  if (isOpen) node.append(build());
  else node.addEventListener("toggle", () => node.append(build()), { once: true });
  return node;
}

/** `viewers` collects the picture viewers. */
function renderSection(section, viewers) {
  const { title, text } = section;
  switch (section.kind) {
    case "note":
      return element("p.card.remark", {}, text);
    case "diagnostics":
      return card(title, section.items.map(renderDiagnostic));
    case "table":
      return card(title, element("div.scrolls", { tabindex: 0 }, element("table", {},
        element("tr", {}, section.head.map((cell) => element("th", {}, cell))),
        section.rows.map((row) => renderRow(row, section.head.length)))));
    case "legend":
      return element("dl.legend", {}, section.terms.map(([term, meaning]) =>
        element("div", {}, element("dt", { class: MARKS[term[0]] }, term), element("dd", {}, meaning))));
    case "code":
      return fold("details.card", title, !section.is_glsl, () => element("pre.code", { tabindex: 0 },
        text.trimEnd().split("\n").map((line) => element("span", {}, section.is_glsl ? highlight(line) : line, "\n"))));
    case "command":
      return renderCommand(title, text);
    case "group":
      return fold("details.group", title, section.open, () =>
        element("div.body", {}, section.sections.map((inner) => renderSection(inner, viewers))));
    case "pictures":
      viewers.push(new Viewer(section));
      return viewers.at(-1).whenSeen();
  }
}

const MARKS = { "✓": "passed", "✕": "failed", "○": "expected" };

function renderRow(cells, count) {
  const depth = Math.max(cells[0].search(/\S/), 0);
  return element(depth ? "tr.inner" : "tr", {}, Array.from({ length: count }, (_, at) =>
    element("td", at === 0 ? { style: `padding-left: ${14 + 16 * depth}px` } : { class: MARKS[cells[at]?.[0]] }, cells[at])));
}

function renderDiagnostic({ severity, message, place, help, related }) {
  const [first, ...rest] = message.split("\n");
  // Columns count characters, which a JavaScript string does not.
  const source = [...(place?.source ?? "")];
  const part = (from, to) => source.slice(from, to).join("");
  const end = place && place.column + place.length;
  return element(`div.diagnostic.${severity}`, {},
    element("p", {}, element("b", {}, `${severity}: `), first),
    rest.length > 0 && element("p.more", {}, rest.join("\n")),
    place && element("p", {}, element("code.place", {}, place.line ? `${place.file}:${place.line}` : place.file)),
    source.length > 0 && element("pre", {}, part(0, place.column), element("mark", {}, part(place.column, end)), part(end)),
    help && element("p.more", {}, `help: ${help}`),
    related.map(renderDiagnostic));
}

function renderCommand(title, text) {
  const code = element("code", {}, text);
  const button = element("button", { title: "Copy (y)", onclick: async () => {
    getSelection().selectAllChildren(code);
    // A page served over plain HTTP has no clipboard; the selection is then left for the user to copy.
    const isCopied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
    button.textContent = isCopied ? "Copied" : "Selected";
  } }, "Copy");
  return element("section.card.command", {}, element("h3", {}, title), code, button);
}

const GLSL_TOKENS = new RegExp([
  String.raw`(?<comment>//.*|/\*.*?\*/)`,
  String.raw`(?<keyword>#\w+|\b(?:layout|uniform|buffer|in|out|inout|const|flat|struct|if|else|for|while|do|switch|case|default|break|continue|return|discard|precision|highp|mediump|lowp|readonly|writeonly|shared|true|false)\b)`,
  String.raw`(?<type>\b(?:void|bool|u?int|float|double|[biud]?vec[234]|d?mat[234](?:x[234])?|[iu]?(?:sampler|image)(?:[123]D|Cube|Buffer)\w*)\b)`,
  String.raw`(?<number>\b\d[\w.]*)`,
  String.raw`\w+|[^]`,
].join("|"), "g");

function highlight(line) {
  return Array.from(line.matchAll(GLSL_TOKENS), ({ 0: text, groups }) => {
    const kind = Object.keys(groups).find((name) => groups[name]);
    return kind ? element(`span.token-${kind}`, {}, text) : text;
  });
}

