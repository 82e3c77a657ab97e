// Compares the golden, actual and diff of one output: its modes, tone, zoom and cursor.

const ROLES = { golden: "Golden", actual: "Actual", diff: "Diff" };
const MODES = { sides: "Side by side", slider: "Slider", blink: "Blink", ...ROLES };
const BLINK_MILLISECONDS = 500;
const MAX_SCALE = 192;
const MAX_STOPS = 16;
/** A pointer that moves fewer CSS pixels than this while it is down has clicked, and not dragged. */
const CLICK_SLACK = 4;

class Viewer {
  /** These two carry over to the next case. */
  static chosenMode = "sides";
  static showsMarks = true;

  constructor(section) {
    this.section = section;
    const [golden, actual] = section.sides.map((side) => side[0].toUpperCase() + side.slice(1));
    /** What each mode and picture is called here. */
    this.labels = { ...MODES, golden, actual };
    this.marks = section.marks;
    this.tone = { channel: "RGB", stops: 0, stretched: false };
    /** The values that are black and white before exposure. */
    this.range = [0, 1];
    this.split = 0.5;
    this.cursor = section.worst ?? this.marks[0]?.at;
    /** Whether the cursor stays where it is as the pointer moves. */
    this.isPinned = false;
    /** `{ centre, scale }` once the user has zoomed or moved; until then the picture is fitted. */
    this.chosenView = null;
    this.heading = element("h3", {}, section.name);
    this.stage = element("div.stage", {
      tabindex: 0, role: "group", "aria-label": `Pictures of ${section.name}`, "aria-busy": true,
      onkeydown: (event) => this.step(event),
    }, element("p.loading", { role: "status" }, "Loading the pictures…"));
    /** The stage and the readout, which stays in view for as long as the stage is. */
    this.bench = element("div", {}, this.stage);
    this.node = element("section.card.viewer", {}, this.heading, element("p.summary", {}, section.summary), this.bench);
  }

  /** Loads the pictures when the viewer first nears the screen, as a case may have dozens. */
  whenSeen() {
    const observer = new IntersectionObserver((changes) => {
      if (!changes.some((change) => change.isIntersecting)) return;
      observer.disconnect();
      this.start();
    });
    observer.observe(this.node);
    return this.node;
  }

  /** For each role that has a picture: its raster, or else its image. */
  async load() {
    const [actual, golden] = this.section.pixels ? await loadPictures(this.section.pixels).catch(() => []) : [];
    const layer = async (role) => {
      const picture = { actual, golden }[role];
      if (picture) return new Raster(picture);
      const image = this.section[role] && element("img", { src: this.section[role] });
      return image?.decode().then(() => image, () => null);
    };
    const layers = await Promise.all(Object.keys(ROLES).map(async (role) => [role, await layer(role)]));
    return Object.fromEntries(layers.filter(([, found]) => found));
  }

  async start() {
    this.layers = await this.load();
    const { actual, golden } = this.layers;
    if (!actual) {
      const why = "The picture cannot be shown: its file is gone from the images folder, or is too large.";
      return this.stage.replaceWith(element("p.summary", {}, why));
    }
    this.cursor ??= [actual.width >> 1, actual.height >> 1];
    if (actual instanceof Raster) {
      await this.setTone(startingTone(actual, golden, this.section.worst));
      this.readout = element("table.readout");
      this.bench.append(this.readout);
    }
    this.heading.append(element("span", {}, `${actual.width} × ${actual.height}  ${actual.format ?? ""}`));
    this.toolbar = new Toolbar(this);
    this.bench.before(this.toolbar.node);
    this.stage.removeAttribute("aria-busy");
    this.setMode(this.allows(Viewer.chosenMode) ? Viewer.chosenMode : "sides");
    new ResizeObserver(() => this.draw()).observe(this.stage);
  }

  get channelChoices() {
    const letters = this.layers.actual.channels?.map((channel) => channel.letter) ?? [];
    return letters.length < 2 ? [] : ["RGB", ...(letters.includes("A") ? ["RGBA"] : []), ...letters];
  }

  allows(mode) {
    return mode === "sides" || Boolean(this.layers[mode in ROLES ? mode : "golden"]);
  }

  chooseMode(mode) {
    if (this.allows(mode)) this.setMode(Viewer.chosenMode = mode);
  }

  setMode(mode) {
    this.mode = mode;
    const roles = { sides: Object.keys(this.layers).map((role) => [role]), slider: [["golden", "actual"]], blink: [["golden"]] };
    this.panes = (roles[mode] ?? [[mode]]).map((shown) => this.pane(shown));
    this.stage.replaceChildren(...this.panes.map((pane) => pane.node));
    if (mode === "slider") this.panes[0].node.append(this.handle());
    clearInterval(this.timer);
    if (mode === "blink") this.timer = setInterval(() => this.blink(), BLINK_MILLISECONDS);
    this.draw();
  }

  blink() {
    if (!this.node.isConnected) return clearInterval(this.timer);
    const [pane] = this.panes;
    pane.roles = [after(["golden", "actual"], pane.roles[0])];
    pane.node.querySelector(".caption").replaceWith(this.caption(pane.roles[0]));
    this.draw();
  }

  caption(role) {
    const title = { golden: this.section.golden_source, diff: "Red is past the tolerance, and blue within it" }[role];
    return element("a.caption", { href: this.section[role], target: "_blank", title, tabindex: -1 }, this.labels[role]);
  }

  pane(roles) {
    const pane = new Pane(roles);
    const { canvas } = pane;
    pane.node.append(...roles.map((role) => this.caption(role)));
    /** While the pointer is down: the point of the picture that it holds, and where on the screen it began. */
    let grip = null;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      grip = { point: pane.pointAt(event, this.view), x: event.clientX, y: event.clientY, isDragging: false };
    };
    canvas.onpointermove = (event) => {
      const { centre, scale } = this.view;
      const point = pane.pointAt(event, this.view);
      if (!canvas.hasPointerCapture(event.pointerId)) return this.isPinned || this.point(point.map(Math.floor), false);
      grip.isDragging ||= Math.hypot(event.clientX - grip.x, event.clientY - grip.y) >= CLICK_SLACK;
      if (grip.isDragging) this.setView({ scale, centre: centre.map((at, axis) => at + grip.point[axis] - point[axis]) });
    };
    canvas.onclick = () => {
      const pixel = grip.point.map(Math.floor);
      if (!grip.isDragging) this.point(pixel, !(this.isPinned && isSamePixel(pixel, this.cursor)));
    };
    canvas.ondblclick = (event) => this.zoom(event.shiftKey ? 1 / 4 : 4, pane.pointAt(event, this.view));
    // A plain wheel scrolls the page until the picture has been clicked.
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey && document.activeElement !== this.stage) return;
      event.preventDefault();
      this.zoom(2 ** clamp(-event.deltaY / 100, -0.5, 0.5), pane.pointAt(event, this.view));
    };
    return pane;
  }

  handle() {
    const handle = element("div.handle", {
      role: "slider", tabindex: 0, "aria-label": `Border between ${this.section.sides.join(" and ")}`,
      onpointerdown: (event) => handle.setPointerCapture(event.pointerId),
      onpointermove: (event) => {
        const box = this.stage.getBoundingClientRect();
        if (handle.hasPointerCapture(event.pointerId)) this.setSplit((event.clientX - box.left) / box.width);
      },
      onkeydown: (event) => {
        if (this.press({ ArrowLeft: "[", ArrowRight: "]" }[event.key])) event.stopPropagation();
      },
    });
    return handle;
  }

  setSplit(split) {
    this.split = clamp(split, 0, 1);
    this.draw();
  }

  /** Both pictures get the same black and white, so that they can be compared. */
  async setTone(change) {
    const { channel, stretched } = Object.assign(this.tone, change);
    const rasters = Object.values(this.layers).filter((layer) => layer instanceof Raster);
    const ranges = stretched ? await Promise.all(rasters.flatMap((raster) => raster.rangesOf(channel))) : [[0, 1]];
    if (channel !== this.tone.channel || stretched !== this.tone.stretched) return;
    const least = Math.min(...ranges.map((range) => range[0]));
    const most = Math.max(...ranges.map((range) => range[1]));
    this.range = most > least ? [least, most] : [0, most > 0 ? most : 1];
    this.draw();
  }

  get shownTone() {
    const [black, white] = this.range;
    return { channel: this.tone.channel, black, white: black + (white - black) / 2 ** this.tone.stops };
  }

  /** The size that holds every picture. */
  get extent() {
    return ["width", "height"].map((side) => Math.max(...Object.values(this.layers).map((layer) => layer[side])));
  }

  get fitted() {
    const { extent } = this;
    const scales = this.panes[0].size.map((length, axis) => (length - 16) / extent[axis]);
    const scale = clamp(Math.min(...scales), 1 / 256, MAX_SCALE);
    return { centre: extent.map((length) => length / 2), scale: scale >= 3 ? Math.floor(scale) : scale };
  }

  get view() {
    return this.chosenView ?? this.fitted;
  }

  setView(view) {
    this.chosenView = view && { scale: view.scale, centre: view.centre.map((at, axis) => clamp(at, 0, this.extent[axis])) };
    this.draw();
  }

  /** Zooms, and keeps `anchor` where it is. */
  zoom(factor, anchor) {
    const { centre, scale: before } = this.view;
    const scale = clamp(before * factor, Math.min(this.fitted.scale, 1), MAX_SCALE);
    this.setView({ scale, centre: centre.map((at, axis) => anchor[axis] + (at - anchor[axis]) * before / scale) });
  }

  /** Puts the cursor on a pixel, if that is in the picture. */
  point(pixel, isPinned) {
    if (!pixel.every((at, axis) => at >= 0 && at < this.extent[axis])) return;
    Object.assign(this, { cursor: pixel, isPinned });
    this.draw();
  }

  get cursorCentre() {
    return this.cursor.map((at) => at + 0.5);
  }

  /** Pins a pixel, and zooms in on it until its values show. */
  visit(pixel) {
    this.point(pixel, true);
    this.setView({ scale: Math.max(this.view.scale, VALUES_SCALE + 4), centre: this.cursorCentre });
    this.stage.focus({ preventScroll: true });
  }

  visitMark(by) {
    const current = this.isPinned ? this.marks.findIndex(({ at }) => isSamePixel(at, this.cursor)) : -1;
    const next = this.marks.at(current < 0 ? Math.min(by, 0) : (current + by) % this.marks.length);
    if (next) this.visit(next.at);
  }

  step(event) {
    const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!way || event.altKey || !this.panes) return;
    event.preventDefault();
    event.stopPropagation();
    this.point(this.cursor.map((at, axis) => clamp(at + way[axis] * (event.shiftKey ? 10 : 1), 0, this.extent[axis] - 1)), true);
    if (this.chosenView) this.setView({ scale: this.view.scale, centre: this.cursorCentre });
  }

  /** Does what a key stands for, and says whether it stands for anything. */
  press(key) {
    if (!this.panes) return false;
    const expose = (by) => this.setTone({ stops: clamp(this.tone.stops + by, -MAX_STOPS, MAX_STOPS) });
    const zoomIn = () => {
      this.zoom(2, this.cursorCentre);
      if (this.isPinned) this.setView({ scale: this.view.scale, centre: this.cursorCentre });
    };
    const action = {
      ...Object.fromEntries(Object.keys(MODES).map((mode, at) => [at + 1, () => this.chooseMode(mode)])),
      "[": () => this.setSplit(this.split - 0.02),
      "]": () => this.setSplit(this.split + 0.02),
      "+": zoomIn,
      "=": zoomIn,
      "-": () => this.zoom(1 / 2, this.cursorCentre),
      0: () => this.setView(null),
      w: () => this.visit(this.section.worst ?? this.cursor),
      n: () => this.visitMark(1),
      N: () => this.visitMark(-1),
      m: () => {
        Viewer.showsMarks = !Viewer.showsMarks;
        this.draw();
      },
      Escape: () => this.point(this.cursor, false),
      c: () => this.setTone({ channel: after(this.channelChoices, this.tone.channel) ?? "RGB" }),
      e: () => expose(1),
      E: () => expose(-1),
      s: () => this.setTone({ stretched: !this.tone.stretched }),
    }[key];
    action?.();
    return Boolean(action);
  }

  draw() {
    if (!this.panes) return;
    const { layers, view, split, cursor, isPinned } = this;
    const marks = Viewer.showsMarks ? this.marks : [];
    for (const pane of this.panes) pane.draw({ layers, view, tone: this.shownTone, split, cursor, isPinned, marks });
    const handle = this.stage.querySelector(".handle");
    handle?.style.setProperty("left", `${split * 100}%`);
    handle?.setAttribute("aria-valuenow", Math.round(split * 100));
    this.toolbar.refresh();
    if (this.readout) fillReadout(this.readout, this);
  }
}

/** Starts with what shows the fault: alpha if only that differs, and the whole range of depths and integers. */
function startingTone(actual, golden, worst) {
  const [first] = actual.channels;
  const stretched = first.letter === "D" || !(first.isFloat || first.isNormalised);
  if (!(golden instanceof Raster) || !worst) return { stretched };
  const pixel = actual.pixelAt(worst);
  const differing = actual.channels.filter((channel) => channel.value(pixel) !== golden.channel(channel.letter)?.value(pixel));
  return { stretched, channel: differing.length === 1 && differing[0].letter === "A" ? "A" : "RGB" };
}

