// Compares the golden, actual and diff of one output: modes, channels, exposure, zoom and the readout.

const ROLES = { golden: "Golden", actual: "Actual", diff: "Diff" };
const MODES = { sides: "Side by side", slider: "Slider", blink: "Blink", ...ROLES };
const BLINK_MILLISECONDS = 500, MAX_SCALE = 192, MAX_STOPS = 16;

class Viewer {
  /** The mode that the user last chose, which carries over to the next case. */
  static chosenMode = "sides";
  /** The viewer that the keys control. */
  static active = null;

  constructor(section) {
    this.section = section;
    const [golden, actual] = section.sides.map((side) => side[0].toUpperCase() + side.slice(1));
    /** What each mode and picture is called here. */
    this.labels = { ...MODES, golden, actual };
    this.tone = { channel: "RGB", stops: 0, stretched: false };
    this.split = 0.5;
    this.cursor = section.worst;
    /** `{ centre, scale }` once the user has zoomed or moved; until then the picture is fitted. */
    this.chosenView = null;
    this.heading = element("h3", {}, section.name);
    const activate = () => { Viewer.active = this; };
    this.node = element("section.card.viewer", { onpointerdown: activate, onfocusin: activate },
      this.heading, element("p.summary", {}, section.summary));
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

  async start() {
    const [actual, golden] = this.section.pixels ? await loadRasters(this.section.pixels).catch(() => []) : [];
    const rasters = { actual, golden };
    const layers = await Promise.all(Object.keys(ROLES).map(async (role) => {
      if (rasters[role]) return [[role, { raster: rasters[role] }]];
      if (!this.section[role]) return [];
      const image = element("img", { src: address(this.section[role]) });
      return image.decode().then(() => [[role, { image }]], () => []);
    }));
    this.layers = Object.fromEntries(layers.flat());
    if (!this.layers.actual) {
      this.node.append(element("p.summary", {}, "The picture cannot be shown: its file is gone from the images folder, or is too large."));
      return;
    }
    this.rasters = [golden, actual].filter(Boolean);
    if (actual) this.chooseTone(actual, golden);
    this.repaint();
    const { width, height } = this.layers.actual.image;
    this.cursor ??= [width >> 1, height >> 1];
    this.heading.append(element("span", {}, `${width} × ${height}  ${actual?.format ?? ""}`));
    this.stage = element("div.stage", { tabindex: 0, role: "group", "aria-label": `Pictures of ${this.section.name}`, onkeydown: (event) => this.step(event) });
    this.readout = element("table.readout", {});
    this.node.append(this.toolbar(), this.stage, this.readout);
    this.setMode(this.allows(Viewer.chosenMode) ? Viewer.chosenMode : "sides");
    new ResizeObserver(() => this.draw()).observe(this.stage);
  }

  /** Starts with what shows the fault: alpha if only that differs, and the whole range of depths and integers. */
  chooseTone(actual, golden) {
    const [first] = actual.channels;
    this.tone.stretched = first.letter === "D" || !(first.isFloat || first.isNormalised);
    if (!golden || !this.section.worst) return;
    const pixel = actual.pixelAt(this.section.worst);
    const differing = actual.channels.filter((channel) => channel.value(pixel) !== golden.channel(channel.letter)?.value(pixel));
    if (differing.length === 1 && differing[0].letter === "A") this.tone.channel = "A";
  }

  get channelChoices() {
    const letters = this.layers.actual.raster?.channels.map((channel) => channel.letter) ?? [];
    return letters.length < 2 ? [] : ["RGB", ...(letters.includes("A") ? ["RGBA"] : []), ...letters];
  }

  allows(mode) {
    return mode === "sides" || Boolean(this.layers[mode in ROLES ? mode : "golden"]);
  }

  toolbar() {
    /** Each brings one control up to date. */
    this.refreshers = [];
    const button = (label, title, onclick, isPressed) => {
      const node = element("button", { title, onclick }, label);
      if (isPressed) this.refreshers.push(() => node.setAttribute("aria-pressed", isPressed()));
      return node;
    };
    const segments = (label, buttons, selector = "div.segments") => element(selector, { role: "group", "aria-label": label }, buttons);
    const modes = Object.entries(this.labels).map(([mode, label], at) =>
      this.allows(mode) && button(label, `Key ${at + 1}`, () => this.chooseMode(mode), () => this.mode === mode));
    const channels = this.channelChoices.map((channel) =>
      button(channel, "Channel (c)", () => this.setTone({ channel }), () => this.tone.channel === channel));
    const exposure = element("input", { type: "range", min: -MAX_STOPS, max: MAX_STOPS, step: 0.5, oninput: () => this.setTone({ stops: exposure.valueAsNumber }) });
    const stops = element("output"), fit = button("", "Fit (0)", () => this.setView(null));
    this.refreshers.push(() => {
      exposure.value = this.tone.stops;
      stops.value = `${this.tone.stops > 0 ? "+" : ""}${this.tone.stops}`;
      fit.textContent = `${Math.round(this.view.scale * 100)}%`;
    });
    return element("div.toolbar", {},
      this.layers.golden && segments("Mode", modes),
      channels.length > 0 && segments("Channel", channels),
      this.rasters.length > 0 && element("label", { title: "Stops (e, E)" }, "Exposure", exposure, stops),
      this.rasters.length > 0 && segments("Range", button("Stretch", "Least value black, greatest white (s)", () => this.press("s"), () => this.tone.stretched)),
      segments("Zoom", [
        button("−", "Zoom out (-)", () => this.press("-")), fit, button("+", "Zoom in (+)", () => this.press("+")),
        this.section.worst && button("Worst", "Zoom to the worst pixel (w)", () => this.press("w")),
      ], "div.segments.zoom"));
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
    return element("a.caption", { href: address(this.section[role]), target: "_blank", title, tabindex: -1 }, this.labels[role]);
  }

  pane(roles) {
    const pane = Object.assign(new Pane(), { roles }), { canvas } = pane;
    pane.node.append(...roles.map((role) => this.caption(role)));
    let grabbed;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      grabbed = pane.pointAt(event, this.view);
      this.point(grabbed.map(Math.floor));
    };
    canvas.onpointermove = (event) => {
      const { centre, scale } = this.view, point = pane.pointAt(event, this.view);
      if (!canvas.hasPointerCapture(event.pointerId)) this.point(point.map(Math.floor));
      else this.setView({ scale, centre: centre.map((at, axis) => at + grabbed[axis] - point[axis]) });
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

  setTone(change) {
    Object.assign(this.tone, change);
    this.repaint();
    this.draw();
  }

  /** Both pictures get the same black and white, so that they can be compared. */
  repaint() {
    const { channel, stops, stretched } = this.tone;
    const ranges = stretched ? this.rasters.map((raster) => raster.range(channel)) : [[0, 1]];
    let black = Math.min(...ranges.map(([least]) => least)), white = Math.max(...ranges.map(([, most]) => most));
    if (!(white > black)) [black, white] = [0, white > 0 ? white : 1];
    for (const layer of Object.values(this.layers)) {
      if (layer.raster) layer.image = layer.raster.paint(channel, [black, black + (white - black) / 2 ** stops]);
    }
  }

  /** The size that holds every picture. */
  get extent() {
    return ["width", "height"].map((side) => Math.max(...Object.values(this.layers).map(({ image }) => image[side])));
  }

  get fitted() {
    const [width, height] = this.panes[0].size, extent = this.extent;
    const scale = clamp(Math.min((width - 16) / extent[0], (height - 16) / extent[1]), 1 / 256, MAX_SCALE);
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
    const { centre, scale: before } = this.view, scale = clamp(before * factor, Math.min(this.fitted.scale, 1), MAX_SCALE);
    this.setView({ scale, centre: centre.map((at, axis) => anchor[axis] + (at - anchor[axis]) * before / scale) });
  }

  point(pixel) {
    const isInside = pixel.every((at, axis) => at >= 0 && at < this.extent[axis]);
    if (!isInside || String(pixel) === String(this.cursor)) return;
    this.cursor = pixel;
    this.draw();
  }

  get cursorCentre() {
    return this.cursor.map((at) => at + 0.5);
  }

  step(event) {
    const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!way || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    this.point(this.cursor.map((at, axis) => clamp(at + way[axis] * (event.shiftKey ? 10 : 1), 0, this.extent[axis] - 1)));
    if (this.chosenView) this.setView({ scale: this.view.scale, centre: this.cursorCentre });
  }

  /** Does what a key stands for, and says whether it stands for anything. */
  press(key) {
    if (!this.stage) return false;
    const expose = (by) => this.setTone({ stops: clamp(this.tone.stops + by, -MAX_STOPS, MAX_STOPS) });
    const zoomIn = () => this.zoom(2, this.cursorCentre);
    const action = {
      ...Object.fromEntries(Object.keys(MODES).map((mode, at) => [at + 1, () => this.chooseMode(mode)])),
      "[": () => this.setSplit(this.split - 0.02),
      "]": () => this.setSplit(this.split + 0.02),
      "+": zoomIn,
      "=": zoomIn,
      "-": () => this.zoom(1 / 2, this.cursorCentre),
      0: () => this.setView(null),
      w: () => {
        this.cursor = this.section.worst ?? this.cursor;
        this.setView({ scale: VALUES_SCALE + 4, centre: this.cursorCentre });
        this.stage.focus();
      },
      c: () => this.setTone({ channel: after(this.channelChoices, this.tone.channel) ?? "RGB" }),
      e: () => expose(1),
      E: () => expose(-1),
      s: () => this.setTone({ stretched: !this.tone.stretched }),
    }[key];
    action?.();
    return Boolean(action);
  }

  draw() {
    const { view } = this;
    for (const pane of this.panes) pane.draw(pane.roles.map((role) => this.layers[role]), view, this.split, this.cursor);
    const handle = this.stage.querySelector(".handle");
    handle?.style.setProperty("left", `${this.split * 100}%`);
    handle?.setAttribute("aria-valuenow", Math.round(this.split * 100));
    this.refreshers.forEach((refresh) => refresh());
    if (this.layers.actual.raster) this.readout.replaceChildren(...readout(this.layers, this.labels, this.cursor, this.section.worst));
  }
}

/** The head and body of a table of the values at `cursor`. */
function readout(layers, labels, cursor, worst) {
  const letters = layers.actual.raster.channels.map((channel) => channel.letter);
  const sides = ["golden", "actual"].filter((role) => layers[role]?.raster).map((role) => {
    const { raster } = layers[role], pixel = raster.pixelAt(cursor);
    return { role, raster, pixel, channels: letters.map((letter) => pixel === null ? null : raster.channel(letter)) };
  });
  const row = (label, colour, cells) => {
    const swatch = element("span.swatch", { style: colour && `background: rgb(${colour}); box-shadow: 0 0 0 1px var(--line)` });
    return element(`tr.${label.toLowerCase()}`, {}, element("th", {}, swatch, label), cells);
  };
  const rows = sides.map(({ role, raster, pixel, channels }) => row(labels[role], pixel === null ? null : raster.colour(pixel),
    channels.map((channel) => element("td", {}, channel?.spell(pixel), channel?.isNormalised && element("small", {}, channel.stored(pixel))))));
  if (sides.length === 2) {
    rows.push(row("Difference", null, letters.map((_, at) => {
      const [golden, actual] = sides.map(({ channels, pixel }) => channels[at] && { ...channels[at], pixel });
      if (!golden || !actual) return element("td");
      const areWide = golden.bits === 64 && actual.bits === 64 && !golden.isFloat && !actual.isFloat;
      const [from, to] = [golden, actual].map((side) => (areWide ? side.stored : side.value)(side.pixel));
      if (from === to) return element("td", {}, "0");
      const signed = (number) => `${number > 0 ? "+" : ""}${number}`;
      const steps = golden.isNormalised && golden.bits === actual.bits && signed(actual.stored(actual.pixel) - golden.stored(golden.pixel));
      const amount = areWide || Number.isInteger(to - from) ? to - from : Number((to - from).toPrecision(3));
      return element("td.differs", {}, signed(amount), steps && element("small", {}, steps));
    })));
  }
  const place = `Pixel (${cursor.join(", ")})${String(cursor) === String(worst) ? ", the worst" : ""}`;
  return [element("thead", {}, element("tr", {}, [place, ...letters].map((text) => element("th", {}, text)))), element("tbody", {}, rows)];
}

