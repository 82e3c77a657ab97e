// The controls above a viewer's pictures. Each does what one of the viewer's keys does.

class Toolbar {
  constructor(viewer) {
    /** Each brings one control up to date. */
    this.refreshers = [];
    const { layers, tone } = viewer;
    const modes = Object.keys(MODES).map((mode, at) => viewer.allows(mode)
      && this.button(viewer.labels[mode], `Key ${at + 1}`, () => viewer.chooseMode(mode), () => viewer.mode === mode));
    const channels = viewer.channelChoices.map((channel) =>
      this.button(channel, "Channel (c)", () => viewer.setTone({ channel }), () => tone.channel === channel));
    const key = (label, title, pressed, isOn) => this.button(label, `${title} (${pressed})`, () => viewer.press(pressed), isOn);
    const fit = key("", "Fit", "0");
    this.refreshers.push(() => { fit.textContent = `${Math.round(viewer.view.scale * 100)}%`; });
    const hasValues = layers.actual instanceof Raster;
    this.node = element("div.toolbar", {},
      layers.golden && segments("Mode", modes),
      channels.length > 0 && segments("Channel", channels),
      hasValues && this.exposure(viewer),
      hasValues && segments("Range", key("Stretch", "Least value black, greatest white", "s", () => tone.stretched)),
      element("div.places", {},
        viewer.marks.length > 0 && segments("Wrong pixels", [
          key("Rings", "Ring the wrong pixels that are hard to see", "m", () => Viewer.showsMarks),
          viewer.section.worst && key("Worst", "Zoom to the worst pixel", "w"),
          key("Next", "Zoom to the next wrong pixel", "n"),
        ]),
        segments("Zoom", [key("−", "Zoom out", "-"), fit, key("+", "Zoom in", "+")])));
  }

  button(label, title, onclick, isOn) {
    const node = element("button", { title, onclick }, label);
    if (isOn) this.refreshers.push(() => node.setAttribute("aria-pressed", isOn()));
    return node;
  }

  exposure(viewer) {
    const oninput = () => viewer.setTone({ stops: slider.valueAsNumber });
    const slider = element("input", { type: "range", min: -MAX_STOPS, max: MAX_STOPS, step: 0.5, oninput });
    const stops = element("output");
    this.refreshers.push(() => {
      slider.value = viewer.tone.stops;
      stops.value = `${viewer.tone.stops > 0 ? "+" : ""}${viewer.tone.stops}`;
    });
    return element("label", { title: "Stops (e, E)" }, "Exposure", slider, stops);
  }

  refresh() {
    this.refreshers.forEach((refresh) => refresh());
  }
}

const segments = (label, buttons) => element("div.segments", { role: "group", "aria-label": label }, buttons);

