// The table of the values at one pixel.

/** Fills `table` for the viewer's cursor. */
function fillReadout(table, { layers, labels, cursor, isPinned, marks, section, shownTone }) {
  const letters = layers.actual.channels.map((channel) => channel.letter);
  const sides = ["golden", "actual"].filter((role) => layers[role] instanceof Raster)
    .map((role) => ({ role, raster: layers[role], pixel: layers[role].pixelAt(cursor) }));
  /** What one side holds in a channel, if anything. */
  const sample = ({ raster, pixel }, letter) => pixel !== null && raster.channel(letter) && { channel: raster.channel(letter), pixel };
  const rows = sides.map((side) => {
    const colour = side.pixel !== null && side.raster.colour(shownTone, side.pixel);
    return readoutRow(side.role, labels[side.role], colour, letters.map((letter) => valueCell(sample(side, letter))));
  });
  if (sides.length === 2) {
    const cells = letters.map((letter) => differenceCell(...sides.map((side) => sample(side, letter))));
    rows.push(readoutRow("difference", "Difference", null, cells));
  }
  const mark = marks.findIndex(({ at }) => isSamePixel(at, cursor));
  const remarks = [
    isSamePixel(section.worst, cursor) ? "the worst" : mark >= 0 && `mark ${mark + 1} of ${marks.length}`,
    isPinned && "pinned",
  ];
  const place = [`Pixel (${cursor.join(", ")})`, ...remarks.filter(Boolean)].join(", ");
  const head = element("tr", {}, [element("span.pixel", {}, place), ...letters].map((text) => element("th", {}, text)));
  table.style.setProperty("--channels", letters.length);
  table.replaceChildren(element("thead", {}, head), element("tbody", {}, rows));
}

function readoutRow(role, label, colour, cells) {
  const swatch = colour && element("span.swatch", { style: `background: rgb(${colour})` });
  return element(`tr.${role}`, {}, element("th", {}, swatch, label), cells);
}

function valueCell(sample) {
  if (!sample) return element("td");
  const { channel, pixel } = sample;
  return element("td", {}, channel.spell(pixel), channel.isNormalised && element("small", {}, channel.stored(pixel)));
}

function differenceCell(golden, actual) {
  if (!golden || !actual) return element("td");
  const both = [golden, actual];
  const areWide = both.every(({ channel }) => channel.bits === 64 && !channel.isFloat);
  const [from, to] = both.map(({ channel, pixel }) => areWide ? channel.stored(pixel) : channel.value(pixel));
  if (from === to) return element("td", {}, "0");
  const signed = (number) => `${number > 0 ? "+" : ""}${number}`;
  const amount = areWide || Number.isInteger(to - from) ? to - from : Number((to - from).toPrecision(3));
  const hasSteps = golden.channel.isNormalised && golden.channel.bits === actual.channel.bits;
  const steps = hasSteps && signed(actual.channel.stored(actual.pixel) - golden.channel.stored(golden.pixel));
  return element("td.differs", {}, signed(amount), steps && element("small", {}, steps));
}

