// Gets the exact texels out of a PNG or OpenEXR file. A canvas would multiply them by alpha, and lose values.

/** Resolves to the `[actual, golden]` pictures that a script holds, each a layout with its `texels`, or null. */
function loadPictures(url) {
  return new Promise((resolve, reject) => {
    const script = element("script", { src: url, onerror: reject, onload: () => {
      script.remove();
      resolve(Promise.all(script.pictures.map((picture) => picture && unpack(...picture))));
    } });
    document.head.append(script);
  });
}

window.deliverPixels = (...pictures) => { document.currentScript.pictures = pictures; };

/** `parts` are the pieces of a file, each in Base64. */
async function unpack(layout, parts) {
  const file = new Uint8Array(layout.fileBytes);
  let length = 0;
  for (const part of parts) {
    const text = atob(part);
    for (let at = 0; at < text.length; at++) file[length++] = text.charCodeAt(at);
    await breathe();
  }
  return { ...layout, texels: await (layout.blocks ? exrTexels(file, layout) : pngRows(file)) };
}

async function inflate(parts) {
  const stream = new Blob(parts).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** The rows of an 8-bit PNG. Those of three channels gain an opaque fourth. */
async function pngRows(file) {
  const view = new DataView(file.buffer);
  const parts = [];
  for (let at = 8; at + 12 <= file.length; at += view.getUint32(at) + 12) {
    const isPixels = String.fromCharCode(...file.subarray(at + 4, at + 8)) === "IDAT";
    if (isPixels) parts.push(file.subarray(at + 8, at + 8 + view.getUint32(at)));
  }
  const filtered = await inflate(parts);
  const step = { 2: 3, 3: 1, 6: 4 }[file[25]];
  const stride = view.getUint32(16) * step;
  const height = view.getUint32(20);
  const rowBytes = step === 3 ? stride / 3 * 4 : stride;
  const rows = new Uint8Array(rowBytes * height);
  let above = new Uint8Array(stride);
  for (let y = 0; y < height; y++) {
    const start = y * (stride + 1);
    const row = filtered.subarray(start + 1, start + 1 + stride);
    unfilter(filtered[start], row, above, step);
    rows.set(step === 3 ? withAlpha(row) : row, y * rowBytes);
    above = row;
    if (y % 16 === 0) await breathe();
  }
  return rows;
}

function unfilter(filter, row, above, step) {
  if (filter === 0) return;
  for (let at = 0; at < row.length; at++) {
    const left = at >= step ? row[at - step] : 0;
    if (filter === 1) row[at] += left;
    else if (filter === 2) row[at] += above[at];
    else if (filter === 3) row[at] += (left + above[at]) >> 1;
    else row[at] += paeth(left, above[at], at >= step ? above[at - step] : 0);
  }
}

function paeth(left, up, corner) {
  const toLeft = Math.abs(up - corner);
  const toUp = Math.abs(left - corner);
  const toCorner = Math.abs(left + up - 2 * corner);
  return toLeft <= toUp && toLeft <= toCorner ? left : toUp <= toCorner ? up : corner;
}

function withAlpha(colours) {
  const texels = new Uint8Array(colours.length / 3 * 4).fill(255);
  for (let from = 0, to = 0; from < colours.length; from++, to += from % 3 ? 1 : 2) texels[to] = colours[from];
  return texels;
}

/** The texels of an OpenEXR file with ZIP compression, whose blocks start at `blocks`. */
async function exrTexels(file, { width, height, size, channels, blocks }) {
  const view = new DataView(file.buffer);
  const texels = new Uint8Array(width * height * size);
  const planes = channels.toSorted((a, b) => a.plane.localeCompare(b.plane));
  for (const start of blocks) {
    const top = view.getInt32(start, true);
    const rows = Math.min(16, height - top);
    const stored = file.subarray(start + 8, start + 8 + view.getInt32(start + 4, true));
    // A block that would not shrink is stored as it is.
    const block = stored.length === rows * width * size ? stored : unpredict(await inflate([stored]));
    let from = 0;
    for (let y = top; y < top + rows; y++) {
      for (const { shift, bits } of planes) {
        const bytes = bits >> 3;
        for (let x = 0, to = y * width * size + (shift >> 3); x < width; x++, to += size) {
          for (let byte = 0; byte < bytes; byte++) texels[to + byte] = block[from++];
        }
      }
    }
    await breathe();
  }
  return texels;
}

/** Undoes what OpenEXR does before it deflates: even bytes before odd ones, each as a step from the last. */
function unpredict(steps) {
  const bytes = new Uint8Array(steps.length);
  const half = (steps.length + 1) >> 1;
  for (let at = 0, last = 128; at < steps.length; at++) {
    last = (last + steps[at] - 128) & 255;
    bytes[at < half ? 2 * at : 2 * (at - half) + 1] = last;
  }
  return bytes;
}

