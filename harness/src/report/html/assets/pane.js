// Draws pictures on one canvas, at the place and scale that all panes of a viewer share.

/** The scales, in CSS pixels to a pixel, from which a grid and then each pixel's values are drawn. */
const GRID_SCALE = 24;
const VALUES_SCALE = 60;
/** Wrong pixels that cover fewer square CSS pixels than this are ringed. */
const EASILY_SEEN = 40;
const RING_RADIUS = 9;

class Pane {
  /** `roles` names the one picture that it shows, or the two that meet at the split. */
  constructor(roles) {
    this.roles = roles;
    this.canvas = element("canvas");
    this.node = element("div.pane", {}, this.canvas);
  }

  get size() {
    return [this.node.clientWidth, this.node.clientHeight];
  }

  /** Where the picture's top left corner lies on the canvas. */
  origin({ centre, scale }) {
    return this.size.map((length, axis) => Math.round(length / 2 - centre[axis] * scale));
  }

  /** The point of the picture under a pointer event. */
  pointAt(event, view) {
    const box = this.node.getBoundingClientRect();
    const [left, top] = this.origin(view);
    return [(event.clientX - box.left - left) / view.scale, (event.clientY - box.top - top) / view.scale];
  }

  /** Each of `layers` is a raster or an image element. */
  draw({ layers, view, tone, split, cursor, isPinned, marks }) {
    const [width, height] = this.size;
    const context = this.canvas.getContext("2d");
    this.canvas.width = width * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    const edges = this.roles.length === 2 ? [0, Math.round(width * split), width] : [0, width];
    this.roles.forEach((role, at) => {
      context.save();
      context.beginPath();
      context.rect(edges[at], 0, edges[at + 1] - edges[at], height);
      context.clip();
      this.drawLayer(context, layers[role], view, tone);
      context.restore();
    });
    if (this.roles.some((role) => role !== "golden")) this.drawMarks(context, marks, view);
    this.drawCursor(context, cursor, isPinned, view);
  }

  drawLayer(context, layer, view, tone) {
    const { scale } = view;
    const [left, top] = this.origin(view);
    const inSight = (start, length, count) =>
      [Math.floor(-start / scale), Math.ceil((length - start) / scale)].map((edge) => clamp(edge, 0, count));
    const [x0, x1] = inSight(left, this.size[0], layer.width);
    const [y0, y1] = inSight(top, this.size[1], layer.height);
    if (x1 <= x0 || y1 <= y0) return;
    const part = [x0, y0, x1 - x0, y1 - y0];
    const box = [left + x0 * scale, top + y0 * scale, part[2] * scale, part[3] * scale];
    context.fillStyle = context.createPattern(CHECKER, "repeat");
    context.fillRect(...box);
    const density = scale * devicePixelRatio;
    context.imageSmoothingEnabled = density < 2 && density !== 1;
    context.imageSmoothingQuality = "medium";
    if (layer instanceof Raster) context.drawImage(layer.paint(tone, part, Math.max(Math.floor(1 / density), 1)), ...box);
    else context.drawImage(layer, ...part, ...box);
    if (scale < GRID_SCALE) return;
    context.fillStyle = "#80808055";
    for (let x = x0; x <= x1; x++) context.fillRect(Math.round(left + x * scale), box[1], 1, box[3]);
    for (let y = y0; y <= y1; y++) context.fillRect(box[0], Math.round(top + y * scale), box[2], 1);
    if (scale >= VALUES_SCALE && layer instanceof Raster) this.drawValues(context, layer, part, view, tone);
  }

  drawValues(context, raster, [x0, y0, columns, rows], view, tone) {
    const { scale } = view;
    const [left, top] = this.origin(view);
    const size = Math.min(scale / 6, 14);
    context.font = `${size}px ${getComputedStyle(this.node).getPropertyValue("--mono")}`;
    context.textAlign = "center";
    context.textBaseline = "middle";
    for (let y = y0; y < y0 + rows; y++) {
      for (let x = x0; x < x0 + columns; x++) {
        const pixel = raster.pixelAt([x, y]);
        const [red, green, blue] = raster.colour(tone, pixel);
        context.fillStyle = 0.3 * red + 0.59 * green + 0.11 * blue > 130 ? "#000" : "#fff";
        raster.channels.forEach((channel, line) => {
          const text = channel.isNormalised && channel.bits === 8 ? channel.stored(pixel) : channel.spell(pixel);
          const down = (line - (raster.channels.length - 1) / 2) * size * 1.2;
          context.fillText(text, left + (x + 0.5) * scale, top + (y + 0.5) * scale + down, scale - 6);
        });
      }
    }
  }

  /** Rings the marks that are too small to see, or that nothing else shows. */
  drawMarks(context, marks, view) {
    const { scale } = view;
    const [left, top] = this.origin(view);
    context.beginPath();
    for (const { at } of marks.filter((mark) => mark.is_probe || mark.pixels * scale ** 2 < EASILY_SEEN)) {
      const x = left + (at[0] + 0.5) * scale;
      const y = top + (at[1] + 0.5) * scale;
      const radius = Math.max(RING_RADIUS, 0.85 * scale);
      context.moveTo(x + radius, y);
      context.arc(x, y, radius, 0, 2 * Math.PI);
    }
    outline(context, "#fff", "#ff2828");
  }

  drawCursor(context, [x, y], isPinned, view) {
    const [left, top] = this.origin(view);
    const side = Math.max(view.scale, 7);
    const inset = (view.scale - side) / 2;
    context.beginPath();
    context.rect(left + x * view.scale + inset, top + y * view.scale + inset, side, side);
    outline(context, "#000", isPinned ? "#ffd83d" : "#fff");
  }
}

/** Strokes the current path so that it shows on any picture. */
function outline(context, edge, core) {
  for (const [strokeStyle, lineWidth] of [[edge, 4], [core, 2]]) Object.assign(context, { strokeStyle, lineWidth }).stroke();
}

/** What shows through a transparent pixel. */
const CHECKER = element("canvas", { width: 16, height: 16 });
for (const [fillStyle, ...box] of [["#bbb", 0, 0, 16, 16], ["#888", 0, 0, 8, 8], ["#888", 8, 8, 8, 8]]) {
  Object.assign(CHECKER.getContext("2d"), { fillStyle }).fillRect(...box);
}

