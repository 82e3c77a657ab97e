// The pane that shows one entry, and which of its outputs the keys act on.

class Details {
  constructor() {
    this.node = byId("details");
    this.viewers = [];
    /** The viewer that the user last turned to. */
    this.touched = null;
    this.node.addEventListener("scroll", () => this.markActive());
    for (const type of ["pointerdown", "focusin"]) {
      this.node.addEventListener(type, ({ target }) => this.touch(this.viewers.find(({ node }) => node.contains(target))));
    }
  }

  show(entry, sections) {
    this.viewers = [];
    const badge = element("span.badge", {}, entry.label);
    const heading = element(`div.heading.${entry.standing}`, {}, badge, element("h2", {}, nameParts(entry.name)));
    const cards = sections.map((section) => renderSection(section, this.viewers));
    this.fill(heading, ...(cards.length > 0 ? cards : [element("p.card.remark", {}, entry.reason || entry.label)]));
  }

  /** Shows why there is no entry. */
  explain(title, ...text) {
    this.viewers = [];
    this.fill(element("div.empty", {}, element("h2", {}, title), element("p", {}, ...text)));
  }

  fill(...children) {
    this.node.replaceChildren(...children);
    this.node.scrollTop = 0;
    this.touch(this.viewers[0]);
  }

  /** On a narrow screen the whole page scrolls, and not this pane. */
  get scroller() {
    return getComputedStyle(this.node).overflowY === "auto" ? this.node : document.scrollingElement;
  }

  scrollPages(pages) {
    this.scroller.scrollBy(0, 0.85 * pages * this.scroller.clientHeight);
  }

  /** The viewer last turned to while most of its pictures are in view, and else the one with most in view. */
  get active() {
    const top = Math.max(this.node.getBoundingClientRect().top, 0);
    const shareInView = ({ stage }) => {
      const box = stage.getBoundingClientRect();
      return (Math.min(box.bottom, innerHeight) - Math.max(box.top, top)) / Math.max(box.height, 1);
    };
    if (this.touched && shareInView(this.touched) > 0.5) return this.touched;
    return this.viewers.toSorted((a, b) => shareInView(b) - shareInView(a))[0];
  }

  touch(viewer) {
    this.touched = viewer;
    this.markActive();
  }

  markActive() {
    const { active } = this;
    for (const viewer of this.viewers) viewer.node.classList.toggle("active", viewer === active && this.viewers.length > 1);
  }

  nextOutput() {
    const next = after(this.viewers, this.active);
    next?.node.scrollIntoView({ block: "start" });
    next?.stage.focus({ preventScroll: true });
    this.touch(next);
  }
}

