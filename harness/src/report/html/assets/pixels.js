// Loads the exact texels of a picture, and turns them into numbers, text and colours.

/** Resolves to the `[actual, golden]` rasters that a script holds; the golden may be null. */
function loadRasters(path) {
  return new Promise((resolve, reject) => {
    const script = element("script", { src: address(path), onerror: reject, onload: () => {
      script.remove();
      resolve(Promise.all(script.pictures.map(async (picture) => picture && new Raster(picture[0], await pngRows(picture[1])))));
    } });
    document.head.append(script);
  });
}

window.deliverPixels = (...pictures) => { document.currentScript.pictures = pictures; };

/** The rows of an 8-bit PNG. A canvas would multiply them by alpha, and lose values. */
async function pngRows(base64) {
  const text = atob(base64);
  const file = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) file[at] = text.charCodeAt(at);
  const view = new DataView(file.buffer);
  const parts = [];
  for (let at = 8; at + 12 <= file.length; at += view.getUint32(at) + 12) {
    if (text.startsWith("IDAT", at + 4)) parts.push(file.subarray(at + 8, at + 8 + view.getUint32(at)));
  }
  const inflated = new Blob(parts).stream().pipeThrough(new DecompressionStream("deflate"));
  const filtered = new Uint8Array(await new Response(inflated).arrayBuffer());
  const step = { 2: 3, 3: 1, 6: 4 }[file[25]];
  const [stride, height] = [view.getUint32(16) * step, view.getUint32(20)];
  const rows = new Uint8Array(stride * height);
  for (let y = 0; y < height; y++) {
    const filter = filtered[y * (stride + 1)];
    for (let x = 0, at = y * stride; x < stride; x++, at++) {
      const left = x >= step ? rows[at - step] : 0;
      const up = y > 0 ? rows[at - stride] : 0;
      const corner = x >= step && y > 0 ? rows[at - stride - step] : 0;
      rows[at] = filtered[at + y + 1] + prediction(filter, left, up, corner);
    }
  }
  return step === 3 ? withAlpha(rows) : rows;
}

function withAlpha(colours) {
  const texels = new Uint8Array(colours.length / 3 * 4).fill(255);
  for (let from = 0, to = 0; from < colours.length; from++, to += from % 3 ? 1 : 2) texels[to] = colours[from];
  return texels;
}

function prediction(filter, left, up, corner) {
  if (filter < 3) return filter === 0 ? 0 : filter === 1 ? left : up;
  if (filter === 3) return (left + up) >> 1;
  const toLeft = Math.abs(up - corner), toUp = Math.abs(left - corner), toCorner = Math.abs(left + up - 2 * corner);
  return toLeft <= toUp && toLeft <= toCorner ? left : toUp <= toCorner ? up : corner;
}

function halfValue(bits) {
  const exponent = (bits >> 10) & 31, fraction = bits & 1023;
  const size = exponent === 31 ? (fraction ? NaN : Infinity) : exponent ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24;
  return bits & 0x8000 ? -size : size;
}

/** One channel of a picture. Pixels are counted row by row from the top left. */
class Channel {
  constructor({ letter, shift, bits, encoding }, view, size) {
    Object.assign(this, { letter, bits });
    this.isFloat = encoding.endsWith("float");
    this.isNormalised = ["unorm", "snorm", "srgb"].includes(encoding);
    const isSigned = ["snorm", "sint", "sscaled"].includes(encoding);
    const first = shift >> 3, last = (shift + bits - 1) >> 3, spare = 32 - bits;
    const word = (pixel) => {
      let window = 0;
      for (let at = last; at >= first; at--) window = window * 256 + view.getUint8(pixel * size + at);
      const top = (window >>> (shift & 7)) << spare;
      return isSigned ? top >> spare : top >>> spare;
    };
    const read = (getter) => (pixel) => view[getter](pixel * size + first, true);
    /** The stored whole number. */
    this.stored = bits === 64 ? read(isSigned ? "getBigInt64" : "getBigUint64") : word;
    const most = 2 ** (bits - isSigned) - 1;
    /** The value that it stands for. A small unsigned float is a half without its sign and low bits. */
    this.value = this.isNormalised ? (pixel) => Math.max(word(pixel) / most, -1)
      : !this.isFloat ? (pixel) => Number(this.stored(pixel))
      : bits > 16 ? read(`getFloat${bits}`)
      : (pixel) => halfValue(word(pixel) << Math.max(15 - bits, 0));
  }

  /** The value in as few digits as tell it from its neighbours. */
  spell(pixel) {
    const value = this.value(pixel);
    if (this.isNormalised) return value.toFixed(Math.floor(this.bits / 3) + 1);
    if (!this.isFloat) return String(this.stored(pixel));
    if (!Number.isFinite(value) || this.bits === 64) return String(value);
    let digits = this.bits === 32 ? 1 : 5;
    while (this.bits === 32 && Math.fround(value.toPrecision(digits)) !== value) digits++;
    return String(Number(value.toPrecision(digits)));
  }
}

class Raster {
  constructor({ width, height, format, size, channels }, texels) {
    Object.assign(this, { width, height, format });
    const order = (channel) => "RGBA".indexOf(channel.letter);
    this.channels = channels.map((layout) => new Channel(layout, new DataView(texels.buffer), size));
    this.channels.sort((a, b) => order(a) - order(b));
  }

  channel(letter) {
    return this.channels.find((channel) => channel.letter === letter);
  }

  /** The number of the pixel at `[x, y]`, or null outside the picture. */
  pixelAt([x, y]) {
    return x >= 0 && y >= 0 && x < this.width && y < this.height ? y * this.width + x : null;
  }

  /** The channels shown as red, green and blue when the user chooses `RGB`, `RGBA` or one letter. */
  sources(choice) {
    if (choice.length === 1) return Array(3).fill(this.channel(choice));
    return this.channels.length === 1 ? Array(3).fill(this.channels[0]) : [..."RGB"].map((letter) => this.channel(letter));
  }

  /** The least and greatest finite values that are shown. */
  range(choice) {
    let least = Infinity, most = -Infinity;
    for (const channel of new Set(this.sources(choice).filter(Boolean))) {
      for (let pixel = 0; pixel < this.width * this.height; pixel++) {
        const value = channel.value(pixel);
        if (Number.isFinite(value)) { least = Math.min(least, value); most = Math.max(most, value); }
      }
    }
    return [least, most];
  }

  /** A canvas on which `black` is black and `white` white. NaN is magenta. */
  paint(choice, [black, white]) {
    const canvas = element("canvas", { width: this.width, height: this.height });
    const image = new ImageData(this.width, this.height), data = image.data, gain = 255 / (white - black);
    const [red, green, blue] = this.sources(choice).map((channel) => channel?.value ?? (() => black));
    const alpha = choice === "RGBA" ? this.channel("A") : null;
    const opacity = alpha && (alpha.isNormalised || alpha.isFloat) ? alpha.value : () => 1;
    for (let pixel = 0, at = 0; at < data.length; pixel++, at += 4) {
      const r = red(pixel), g = green(pixel), b = blue(pixel), a = opacity(pixel);
      const isNan = r !== r || g !== g || b !== b || a !== a;
      data[at] = isNan ? 255 : (r - black) * gain;
      data[at + 1] = isNan ? 0 : (g - black) * gain;
      data[at + 2] = isNan ? 255 : (b - black) * gain;
      data[at + 3] = isNan ? 255 : a * 255;
    }
    canvas.getContext("2d").putImageData(image, 0, 0);
    this.colours = data;
    return canvas;
  }

  /** The red, green and blue that a pixel was last painted with. */
  colour(pixel) {
    return [...this.colours.subarray(4 * pixel, 4 * pixel + 3)];
  }
}

