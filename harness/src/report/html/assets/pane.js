// Draws pictures on one canvas, at the place and scale that all panes of a viewer share.

/** The scales, in CSS pixels to a pixel, from which a grid and then each pixel's values are drawn. */
const GRID_SCALE = 24, VALUES_SCALE = 60;

class Pane {
  constructor() {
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
    const box = this.node.getBoundingClientRect(), [left, top] = this.origin(view);
    return [(event.clientX - box.left - left) / view.scale, (event.clientY - box.top - top) / view.scale];
  }

  /** Draws one layer, or two that meet at `split` of the width. A layer is `{ image, raster }`. */
  draw(layers, view, split, cursor) {
    const [width, height] = this.size, context = this.canvas.getContext("2d");
    this.canvas.width = width * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    const edges = layers.length === 2 ? [0, Math.round(width * split), width] : [0, width];
    layers.forEach((layer, at) => {
      context.save();
      context.beginPath();
      context.rect(edges[at], 0, edges[at + 1] - edges[at], height);
      context.clip();
      this.drawLayer(context, layer, view);
      context.restore();
    });
    if (cursor) this.drawCursor(context, cursor, view);
  }

  drawLayer(context, { image, raster }, view) {
    const { scale } = view, [left, top] = this.origin(view), [width, height] = this.size;
    // Only the pixels in sight, since a whole picture at a large scale is past what a canvas can draw.
    const span = (start, length, count) => [clamp(Math.floor(-start / scale), 0, count), clamp(Math.ceil((length - start) / scale), 0, count)];
    const [x0, x1] = span(left, width, image.width), [y0, y1] = span(top, height, image.height);
    const box = [left + x0 * scale, top + y0 * scale, (x1 - x0) * scale, (y1 - y0) * scale];
    context.fillStyle = context.createPattern(CHECKER, "repeat");
    context.fillRect(...box);
    context.imageSmoothingEnabled = scale * devicePixelRatio < 2 && scale * devicePixelRatio !== 1;
    context.imageSmoothingQuality = "high";
    if (x1 > x0 && y1 > y0) context.drawImage(image, x0, y0, x1 - x0, y1 - y0, ...box);
    if (scale < GRID_SCALE) return;
    context.fillStyle = "#80808055";
    for (let x = x0; x <= x1; x++) context.fillRect(Math.round(left + x * scale), box[1], 1, box[3]);
    for (let y = y0; y <= y1; y++) context.fillRect(box[0], Math.round(top + y * scale), box[2], 1);
    if (scale < VALUES_SCALE || !raster) return;
    const size = Math.min(scale / 6, 14), { channels } = raster;
    context.font = `${size}px ${getComputedStyle(this.node).getPropertyValue("--mono")}`;
    context.textAlign = "center";
    context.textBaseline = "middle";
    for (let y = y0; y < y1; y++) {
      for (let x = x0; x < x1; x++) {
        const pixel = raster.pixelAt([x, y]), [red, green, blue] = raster.colour(pixel);
        context.fillStyle = 0.3 * red + 0.59 * green + 0.11 * blue > 130 ? "#000" : "#fff";
        channels.forEach((channel, line) => {
          const text = channel.isNormalised && channel.bits === 8 ? channel.stored(pixel) : channel.spell(pixel);
          const down = (line - (channels.length - 1) / 2) * size * 1.2;
          context.fillText(text, left + (x + 0.5) * scale, top + (y + 0.5) * scale + down, scale - 6);
        });
      }
    }
  }

  drawCursor(context, [x, y], view) {
    const [left, top] = this.origin(view), side = Math.max(view.scale, 7), inset = (view.scale - side) / 2;
    for (const [colour, lineWidth] of [["#000", 3.5], ["#fff", 1.5]]) {
      Object.assign(context, { strokeStyle: colour, lineWidth });
      context.strokeRect(left + x * view.scale + inset, top + y * view.scale + inset, side, side);
    }
  }
}

/** What shows through a transparent pixel. */
const CHECKER = element("canvas", { width: 16, height: 16 });
for (const [fillStyle, ...box] of [["#bbb", 0, 0, 16, 16], ["#888", 0, 0, 8, 8], ["#888", 8, 8, 8, 8]]) {
  Object.assign(CHECKER.getContext("2d"), { fillStyle }).fillRect(...box);
}

