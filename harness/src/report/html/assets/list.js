// The list of entries. Only the rows in sight exist, so its length costs nothing.

/** The height of a row that has not been drawn yet. A long reason makes a row taller. */
const USUAL_HEIGHT = 50;
/** How far past each edge of the list rows are drawn. */
const OVERSCAN = 300;

class List {
  constructor(onChoose) {
    this.onChoose = onChoose;
    this.entries = [];
    this.selected = null;
    /** The height of each entry's row when it was last drawn. */
    this.heights = new Map();
    /** Where each row starts, and then where the last ends. */
    this.tops = [0];
    this.node = byId("list");
    this.node.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.node);
  }

  show(entries) {
    this.entries = entries;
    this.layOut();
    this.node.scrollTop = 0;
  }

  layOut() {
    this.tops = [0];
    for (const entry of this.entries) this.tops.push(this.tops.at(-1) + (this.heights.get(entry) ?? USUAL_HEIGHT));
    byId("rows").style.height = `${this.tops.at(-1)}px`;
  }

  /** Marks an entry, or none, and scrolls it into sight. */
  select(entry) {
    this.selected = entry;
    this.node.setAttribute("aria-activedescendant", entry ? `row-${entry.number}` : "");
    const at = this.entries.indexOf(entry);
    // Drawing rows finds their heights, which can move this one.
    for (let attempt = 0; attempt < 2; attempt++) {
      if (at >= 0) this.node.scrollTop = clamp(this.node.scrollTop, this.tops[at + 1] - this.node.clientHeight, this.tops[at]);
      this.draw();
    }
  }

  /** Chooses the entry this many rows on. */
  move(rows) {
    const entry = this.entries[clamp(this.entries.indexOf(this.selected) + rows, 0, this.entries.length - 1)];
    if (entry) this.onChoose(entry);
  }

  /** The row at so many pixels from the top. */
  rowAt(offset) {
    return Math.max(this.tops.findLastIndex((top) => top <= offset), 0);
  }

  draw() {
    const { scrollTop, clientHeight } = this.node;
    const first = this.rowAt(scrollTop - OVERSCAN);
    const inSight = this.entries.slice(first, this.rowAt(scrollTop + clientHeight + OVERSCAN) + 1);
    const rows = inSight.map((entry, at) => this.row(entry, first + at));
    byId("rows").replaceChildren(...rows);
    if (inSight.some((entry, at) => this.heights.get(entry) !== rows[at].offsetHeight)) {
      // What is at the top of the list stays there.
      const anchor = this.rowAt(scrollTop);
      const within = scrollTop - this.tops[anchor];
      inSight.forEach((entry, at) => this.heights.set(entry, rows[at].offsetHeight));
      this.layOut();
      this.node.scrollTop = this.tops[anchor] + within;
    }
    byId("rows").style.paddingTop = `${this.tops[first]}px`;
  }

  row(entry, position) {
    return element(`div.row.${entry.standing}`, {
      id: `row-${entry.number}`,
      role: "option",
      title: `${entry.label}: ${entry.name}`,
      "aria-selected": entry === this.selected,
      "aria-posinset": position + 1,
      "aria-setsize": this.entries.length,
      onclick: () => this.onChoose(entry),
    },
    element("div.name", {}, nameParts(entry.name), entry.kinds.includes("warning") && element("span.warned", { title: "Has warnings" }, "!")),
    element("div.reason", {}, entry.reason || entry.label));
  }
}

