
// Heat maps of arrays. A cell may stand for many elements, so it never shows an average: one
// element that differs from the rest of its cell changes the cell's colour.
const HEAT_SIDE = 384;
const RING_LIMIT = 40; // a few special cells are ringed; more are plain without
const LINE_WIDTH = 9;
const NEW_NAN = [0, 200, 255];
const MAGNITUDES = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"; // each is half of the one before
const STATES = {
  u: { color: SAME, text: "unchanged" },
  t: { color: [200, 225, 180], text: "within tolerance" },
  p: { color: [250, 160, 50], text: "partly changed" },
  a: { color: GROWN, text: "all changed" },
  i: { color: [200, 60, 255], text: "new Inf" },
  n: { color: NEW_NAN, text: "new NaN" },
  x: { color: UNKNOWN, text: "not compared" },
};

// "3ab" is "aaab".
const unpack = (runs) => runs.replace(/(\d+)(\D)/g, (_, times, letter) => letter.repeat(+times));

// The elements that a cell stands for, as the source would index them.
function spellCell(map, row, column) {
  const span = (first, size, limit, base) => {
    const last = Math.min(first + size, limit) - 1;
    return last > first ? `${base + first}..${base + last}` : `${base + first}`;
  };
  const [height, width] = map.cell;
  const [rows, columns] = map.shape;
  if (map.flat) return `[${span(row * columns + column * width, width, map.elements, map.first)}]`;
  const outer = span(row * height, height, rows, map.first);
  const inner = span(column * width, width, columns, 0);
  return map.rank === 2 ? `[${outer}][${inner}]` : ` row ${outer}, last index ${inner}`;
}

function ringRareCells(context, states, centre) {
  const where = (letter) => [...states.matchAll(new RegExp(letter, "g"))].map((match) => match.index);
  for (const letter of "puin") {
    const cells = where(letter);
    const limit = "in".includes(letter) ? RING_LIMIT : Math.min(4, states.length / 1000);
    if (cells.length > limit) continue;
    for (const cell of cells) {
      for (const [lineWidth, strokeStyle] of [[5, "#000"], [3, css(STATES[letter].color)]]) {
        Object.assign(context, { lineWidth, strokeStyle });
        context.beginPath();
        context.arc(...centre(cell), 10, 0, 2 * Math.PI);
        context.stroke();
      }
    }
  }
}

// A whole row or column that differs from the rest, as a missed edge does, is drawn wider.
function widenRareLines(context, states, [rows, columns]) {
  const common = states.split("a").length > states.length / 2 ? "a" : "u";
  const { width, height } = context.canvas;
  const directions = [
    { lines: rows, length: columns, cell: (line, i) => line * columns + i, extent: height, box: (at) => [0, at, width, LINE_WIDTH] },
    { lines: columns, length: rows, cell: (line, i) => i * columns + line, extent: width, box: (at) => [at, 0, LINE_WIDTH, height] },
  ];
  for (const { lines, length, cell, extent, box } of directions) {
    const isRare = (line) => Array.from({ length }).every((_, i) => "pau".includes(states[cell(line, i)]) && states[cell(line, i)] !== common);
    const rare = [...Array(lines).keys()].filter(isRare);
    if (rare.length > 4 || extent / lines >= LINE_WIDTH) continue;
    for (const line of rare) {
      const at = Math.max(0, Math.min(extent - LINE_WIDTH, ((line + 0.5) * extent) / lines - LINE_WIDTH / 2));
      context.fillStyle = css(STATES[states[cell(line, length >> 1)]].color);
      context.fillRect(...box(at));
    }
  }
}

// The result has draw(byMagnitude).
function heatMap(map) {
  const states = unpack(map.states);
  const magnitudes = unpack(map.magnitudes);
  const [rows, columns] = map.grid;
  const width = Math.min(32, Math.floor(HEAT_SIDE / columns));
  const height = Math.min(32, Math.floor(HEAT_SIDE / rows), map.flat ? width * 2 : Infinity);
  const canvas = Object.assign(make("canvas"), { width: columns * width, height: rows * height });
  const corner = (cell) => [(cell % columns) * width, Math.floor(cell / columns) * height];
  const levelOf = (cell) => MAGNITUDES.indexOf(magnitudes[cell]);
  const levels = Math.max(1, ...[...new Set(magnitudes)].map((letter) => MAGNITUDES.indexOf(letter)));

  function draw(byMagnitude) {
    const context = canvas.getContext("2d");
    const gap = Math.min(width, height) >= 12 ? 1 : 0;
    context.clearRect(0, 0, canvas.width, canvas.height);
    for (let cell = 0; cell < states.length; cell++) {
      const isScaled = byMagnitude && "pa".includes(states[cell]) && levelOf(cell) >= 0;
      const scaled = () => shade(Math.max(0.001, (1 - levelOf(cell) / levels) ** 2));
      context.fillStyle = css(isScaled ? scaled() : STATES[states[cell]].color);
      context.fillRect(...corner(cell), width - gap, height - gap);
    }
    if (!byMagnitude && !map.flat) widenRareLines(context, states, map.grid);
    if (!gap) ringRareCells(context, states, (cell) => [corner(cell)[0] + width / 2, corner(cell)[1] + height / 2]);
  }

  explainOnHover(canvas, (event) => {
    const [row, column] = [Math.floor(event.offsetY / height), Math.floor(event.offsetX / width)];
    const cell = row * columns + column;
    if (column < 0 || column >= columns || !states[cell] || states[cell] === "x") return null;
    const bound = map.largest / 2 ** levelOf(cell);
    return [map.path + spellCell(map, row, column), STATES[states[cell]].text,
      levelOf(cell) >= 0 && `|new - old| at most ${+bound.toPrecision(3)}`];
  });
  const [cellRows, cellColumns] = map.cell;
  const scale = cellRows * cellColumns === 1 ? `a cell is one ${map.unit}`
    : `a cell is ${map.flat ? count(cellColumns) : `${cellRows} x ${cellColumns}`} ${map.unit}s`;
  const wrap = map.flat && rows > 1 ? `, a row ${count(map.shape[1])}` : "";
  const element = make("figure.heat", make("h3", map.path, " ", make("span.faint", map.type ?? "")),
    make("p", map.summary), canvas, make("div.axis", scale + wrap));
  draw(false);
  return { element, draw, path: map.path };
}

// The result has filter(), for the search.
function heatMaps(maps) {
  const drawn = maps.map(heatMap);
  const isUsed = (letter) => maps.some((map) => map.states.includes(letter));
  const keys = Object.entries(STATES).filter(([letter]) => "upan".includes(letter) || isUsed(letter))
    .map(([letter, state]) => Object.assign(key(state.color, state.text), { letter }));
  const scale = Object.assign(ramp(0.001, 1, "smallest", "largest |new - old|, log scale"), { hidden: true });
  const mode = choice("Colour by", ["what changed", "how much"], (value) => {
    const byMagnitude = value === "how much";
    scale.hidden = !byMagnitude;
    keys.forEach((shown) => (shown.hidden = byMagnitude && "pa".includes(shown.letter)));
    drawn.forEach((map) => map.draw(byMagnitude));
  });
  return {
    element: make("div", make("div.controls", mode, ...keys, scale),
      make("div.heats", ...drawn.map((map) => map.element))),
    filter: () => drawn.forEach((map) => (map.element.hidden = !search.finds(map.path))),
  };
}
