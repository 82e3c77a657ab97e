// The list of entries. Only the rows in sight exist, so its length costs nothing.

const ROW_HEIGHT = 50;

class List {
  constructor(onChoose) {
    this.onChoose = onChoose;
    this.entries = [];
    this.selected = null;
    this.node = byId("list");
    this.node.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.node);
  }

  show(entries) {
    this.entries = entries;
    byId("rows").style.height = `${entries.length * ROW_HEIGHT}px`;
    this.node.scrollTop = 0;
  }

  /** Marks an entry, or none, and scrolls it into sight. */
  select(entry) {
    this.selected = entry;
    const top = Math.max(this.entries.indexOf(entry), 0) * ROW_HEIGHT;
    this.node.scrollTop = clamp(this.node.scrollTop, top + ROW_HEIGHT - this.node.clientHeight, top);
    if (entry) this.node.setAttribute("aria-activedescendant", `row-${entry.number}`);
    this.draw();
  }

  /** Chooses the entry this many rows on. */
  move(rows) {
    const entry = this.entries[clamp(this.entries.indexOf(this.selected) + rows, 0, this.entries.length - 1)];
    if (entry) this.onChoose(entry);
  }

  draw() {
    const first = Math.max(Math.floor(this.node.scrollTop / ROW_HEIGHT) - 5, 0);
    const inSight = this.entries.slice(first, first + Math.ceil(this.node.clientHeight / ROW_HEIGHT) + 10);
    byId("rows").replaceChildren(...inSight.map((entry, at) => element(`div.row.${entry.standing}`, {
      id: `row-${entry.number}`,
      role: "option",
      title: `${entry.label}: ${entry.name}`,
      style: `top: ${(first + at) * ROW_HEIGHT}px`,
      "aria-selected": entry === this.selected,
      "aria-posinset": first + at + 1,
      "aria-setsize": this.entries.length,
      onclick: () => this.onChoose(entry),
    }, element("div.name", {}, nameParts(entry.name)), element("div.reason", {}, entry.reason || entry.label))));
  }
}

