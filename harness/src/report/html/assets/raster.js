// Turns the texels of a picture into numbers, text and colours.

function halfValue(bits) {
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  const finite = exponent ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24;
  const size = exponent < 31 ? finite : fraction ? NaN : Infinity;
  return bits & 0x8000 ? -size : size;
}

/** One channel of a picture. Pixels are counted row by row from the top left. */
class Channel {
  constructor({ letter, shift, bits, encoding }, texels, size) {
    Object.assign(this, { letter, bits, size, first: shift >> 3, skipped: shift & 7, length: ((shift & 7) + bits + 7) >> 3 });
    this.view = new DataView(texels.buffer);
    this.isFloat = encoding.endsWith("float");
    this.isNormalised = ["unorm", "snorm", "srgb"].includes(encoding);
    this.isSigned = ["snorm", "sint", "sscaled"].includes(encoding);
    /** The value of each pattern of bits, if they are few. */
    this.table = bits <= 16 ? Float64Array.from({ length: 2 ** bits }, (_, word) => this.decode(word)) : null;
  }

  /** Its bits in a pixel, if they are at most 32. */
  word(pixel) {
    const at = pixel * this.size + this.first;
    let window = this.view.getUint8(at);
    for (let byte = 1; byte < this.length; byte++) window |= this.view.getUint8(at + byte) << (8 * byte);
    return ((window >>> this.skipped) << (32 - this.bits)) >>> (32 - this.bits);
  }

  whole(word) {
    return this.isSigned ? (word << (32 - this.bits)) >> (32 - this.bits) : word;
  }

  /** A small unsigned float is a half without its sign and low bits. */
  decode(word) {
    if (this.isFloat) return halfValue(word << Math.max(15 - this.bits, 0));
    return this.isNormalised ? Math.max(this.whole(word) / (2 ** (this.bits - this.isSigned) - 1), -1) : this.whole(word);
  }

  /** The whole number that a pixel stores. */
  stored(pixel) {
    if (this.bits < 64) return this.whole(this.word(pixel));
    return this.view[this.isSigned ? "getBigInt64" : "getBigUint64"](pixel * this.size + this.first, true);
  }

  /** The value that it stands for. */
  value(pixel) {
    if (this.table) return this.table[this.word(pixel)];
    const at = pixel * this.size + this.first;
    if (this.isFloat) return this.bits === 32 ? this.view.getFloat32(at, true) : this.view.getFloat64(at, true);
    return this.bits === 64 ? Number(this.stored(pixel)) : this.decode(this.word(pixel));
  }

  /** The value in as few digits as tell it from its neighbours. */
  spell(pixel) {
    const value = this.value(pixel);
    if (this.isNormalised) return value.toFixed(Math.floor(this.bits / 3) + 1);
    if (!this.isFloat) return String(this.stored(pixel));
    if (!Number.isFinite(value) || this.bits === 64 || (this.table && Number.isInteger(value))) return String(value);
    const isNearest = (number) => {
      if (!this.table) return Math.fround(number) === value;
      const isNearer = (step) => Math.abs(this.table[this.word(pixel) + step] - number) <= Math.abs(value - number);
      return !isNearer(-1) && !isNearer(1);
    };
    let digits = 1;
    while (!isNearest(Number(value.toPrecision(digits)))) digits++;
    return String(Number(value.toPrecision(digits)));
  }
}

class Raster {
  constructor({ width, height, format, size, channels, texels }) {
    Object.assign(this, { width, height, format });
    const order = (channel) => "RGBA".indexOf(channel.letter);
    this.channels = channels.map((layout) => new Channel(layout, texels, size)).sort((a, b) => order(a) - order(b));
    /** By channel, a promise of its least and greatest finite values. */
    this.ranges = new Map();
    /** What `paint` last made. */
    this.painted = null;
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

  /** Promises of the least and greatest finite values of each channel that is shown. */
  rangesOf(choice) {
    return this.sources(choice).filter(Boolean).map((channel) => {
      if (!this.ranges.has(channel)) this.ranges.set(channel, this.measure(channel));
      return this.ranges.get(channel);
    });
  }

  async measure(channel) {
    const range = [Infinity, -Infinity];
    const widen = (first, end) => {
      for (let pixel = first; pixel < end; pixel++) {
        const value = channel.value(pixel);
        if (value < range[0] && value > -Infinity) range[0] = value;
        if (value > range[1] && value < Infinity) range[1] = value;
      }
    };
    for (let y = 0; y < this.height; y += 16) {
      widen(y * this.width, Math.min(y + 16, this.height) * this.width);
      await breathe();
    }
    return range;
  }

  /** Writes the colours of `count` pixels, `step` apart, to `data` from `at`. NaN is magenta. */
  shade({ channel, black, white }, first, step, count, data, at) {
    const [red, green, blue] = this.sources(channel);
    const alpha = channel === "RGBA" ? this.channel("A") : null;
    const hasOpacity = alpha && (alpha.isNormalised || alpha.isFloat);
    const gain = 255 / (white - black);
    for (let pixel = first, end = at + 4 * count; at < end; pixel += step, at += 4) {
      const r = red ? red.value(pixel) : black;
      const g = green === red ? r : green ? green.value(pixel) : black;
      const b = blue === red ? r : blue ? blue.value(pixel) : black;
      const a = hasOpacity ? alpha.value(pixel) : 1;
      const isNan = r !== r || g !== g || b !== b || a !== a;
      data[at] = isNan ? 255 : (r - black) * gain;
      data[at + 1] = isNan ? 0 : (g - black) * gain;
      data[at + 2] = isNan ? 255 : (b - black) * gain;
      data[at + 3] = isNan ? 255 : a * 255;
    }
  }

  /** The red, green and blue that a pixel is shown in. */
  colour(tone, pixel) {
    const data = new Uint8ClampedArray(4);
    this.shade(tone, pixel, 1, 1, data, 0);
    return [...data.subarray(0, 3)];
  }

  /** A canvas of every `step`th pixel of a rectangle. Only what is in sight is painted, so a picture's size costs nothing. */
  paint(tone, [left, top, width, height], step) {
    const key = JSON.stringify([tone, left, top, width, height, step]);
    if (this.painted?.key === key) return this.painted.canvas;
    const image = new ImageData(Math.ceil(width / step), Math.ceil(height / step));
    for (let row = 0; row < image.height; row++) {
      this.shade(tone, (top + row * step) * this.width + left, step, image.width, image.data, 4 * row * image.width);
    }
    const canvas = element("canvas", { width: image.width, height: image.height });
    canvas.getContext("2d").putImageData(image, 0, 0);
    this.painted = { key, canvas };
    return canvas;
  }
}

