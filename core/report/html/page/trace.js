
// A trace: calls from left to right, and a lane for each buffer. Drag across it to zoom.
const LANE_HEIGHT = 20;
const LANE_LIMIT = 60;
const LANE_NAMES = 2;

// A name is spelled the first time that it is used, and is a number from then on, so the members
// are resolved in the order in which they were written.
function readCalls(documents) {
  const names = [];
  const resolve = (name) => (typeof name === "number" ? names[name] : (names.push(name), name));
  const optional = (name) => (name === undefined ? "" : resolve(name));
  return documents.map((call) => ({
    ...call,
    name: resolve(call.name),
    buffers: readBuffers(call.buffers, resolve),
    site: optional(call.site),
    grid: optional(call.grid),
    unsure: optional(call.unsure),
    warnings: (call.warnings ?? []).map(resolve),
    nan: call.buffers.reduce((total, buffer) => total + (buffer[3] ?? 0), 0),
  }));
}

// By lane. A device buffer's lane is its allocation, which may have several names in one call.
function readBuffers(written, resolve) {
  const buffers = new Map();
  for (const [spelled, size, changed = 0, nan = 0] of written) {
    const [name, lane = name] = [spelled].flat().map(resolve);
    const sum = buffers.get(lane) ?? { names: [], size: 0, changed: 0, nan: 0 };
    buffers.set(lane, {
      names: [...sum.names, name], size: sum.size + size, changed: sum.changed + changed, nan: sum.nan + nan,
    });
  }
  return buffers;
}

// "out@256, in@256: buffer1 (opencl:0)". A name that only repeats the lane's is left out.
function spellLane(lane, names) {
  const own = [...names].filter((name) => name !== lane && name.split("@")[0] !== lane.split(" ")[0]);
  const shown = own.length > LANE_NAMES ? [...own.slice(0, LANE_NAMES), "..."] : own;
  return own.length ? `${shown.join(", ")}: ${lane}` : lane;
}

const shareOf = (buffer) => buffer.changed / Math.max(buffer.size, buffer.changed, 1);
// Where calls share a pixel, the most alarming one is drawn.
const alarmOf = (buffer) => (!buffer ? -1 : buffer.nan ? 2 : shareOf(buffer));
const spellCall = (call) => `#${call.index} ${call.name}`;
const factsOf = (call) =>
  [call.site && `at ${call.site}`, call.grid && `grid ${call.grid}`, call.arguments].filter(Boolean);

function spellUse(lane, buffer) {
  const nan = buffer.nan ? `, ${count(buffer.nan)} new NaN` : "";
  const of = buffer.size ? ` of ${count(buffer.size)}` : "";
  return `${spellLane(lane, buffer.names)}: ${buffer.changed ? `${count(buffer.changed)}${of} bytes changed` : "unchanged"}${nan}`;
}

// In order of first use; when there are too many, those that changed most.
function chooseLanes(calls) {
  const [weights, names] = [new Map(), new Map()];
  for (const call of calls)
    for (const [lane, buffer] of call.buffers) {
      weights.set(lane, (weights.get(lane) ?? 0) + (buffer.nan ? Infinity : buffer.changed));
      if (!names.has(lane)) names.set(lane, new Set());
      for (const name of buffer.names) names.get(lane).add(name);
    }
  const all = [...weights.keys()];
  const isFound = (lane) => [lane, ...names.get(lane)].some(search.finds);
  const found = all.some(isFound) ? all.filter(isFound) : all;
  const kept = new Set([...found].sort((a, b) => weights.get(b) - weights.get(a) || 0).slice(0, LANE_LIMIT));
  const lanes = found.filter((lane) => kept.has(lane));
  return { lanes, labels: lanes.map((lane) => spellLane(lane, names.get(lane))), left: found.length - kept.size };
}

function drawLaunches(canvas, calls, lanes, hues) {
  Object.assign(canvas, { width: canvas.clientWidth || 1000, height: (lanes.length + 1) * LANE_HEIGHT });
  canvas.style.height = `${canvas.height}px`;
  const context = canvas.getContext("2d");
  const bins = Math.min(calls.length, Math.floor(canvas.width / 3));
  const edge = (bin) => Math.round((bin * canvas.width) / bins);
  const first = (bin) => Math.floor((bin * calls.length) / bins);
  context.font = "12px monospace";
  for (let bin = 0; bin < bins; bin++) {
    const members = calls.slice(first(bin), first(bin + 1));
    const width = edge(bin + 1) - edge(bin) - (canvas.width / bins >= 8 ? 1 : 0);
    const fill = (lane, color) => {
      context.fillStyle = color;
      context.fillRect(edge(bin), lane * LANE_HEIGHT, width, LANE_HEIGHT - 1);
    };
    const isMixed = members.some((call) => call.name !== members[0].name);
    fill(0, isMixed ? "#d7dbe0" : `hsl(${hues.get(members[0].name)}, 35%, 80%)`);
    context.fillStyle = "#000";
    if (width > 30) context.fillText(members[0].name.slice(0, (width - 6) / 7.3), edge(bin) + 3, 14);
    lanes.forEach((name, lane) => {
      const alarm = members.reduce((most, call) => Math.max(most, alarmOf(call.buffers.get(name))), -1);
      if (alarm >= 0) fill(lane + 1, css(alarm > 1 ? NEW_NAN : shade(alarm)));
    });
  }
  return (x) => {
    const bin = Math.max(0, Math.min(bins - 1, Math.floor((x * bins) / canvas.width)));
    return calls.slice(first(bin), first(bin + 1));
  };
}

function launchChart(calls, onChoose) {
  const hues = new Map([...new Set(calls.map((call) => call.name))].map((name, i) => [name, 150 + i * 67]));
  const [labels, canvas, axis, more] = ["div", "canvas", "div.axis", "p.faint"].map((spec) => make(spec));
  const reset = make("button", "Show all calls");
  let [visible, lanes, callsAt, pressed] = [calls, [], null, null];

  function draw() {
    const chosen = chooseLanes(visible);
    lanes = chosen.lanes;
    labels.replaceChildren(make("div.lane.faint", "call"), ...chosen.labels.map((label) => make("div.lane", label)));
    axis.replaceChildren(make("span", `#${visible[0].index}`), make("span", `#${visible.at(-1).index}`));
    more.textContent = chosen.left ? `${plural(chosen.left, "more buffer")}: search to see them.` : "";
    reset.hidden = visible.length === calls.length;
    callsAt = drawLaunches(canvas, visible, lanes, hues);
  }

  function zoom(part) {
    visible = part;
    draw();
  }

  function pointedAt(event) {
    const name = lanes[Math.floor(event.offsetY / LANE_HEIGHT) - 1];
    const alarm = (call) => alarmOf(call.buffers.get(name));
    return [callsAt(event.offsetX).reduce((a, b) => (alarm(b) > alarm(a) ? b : a)), name];
  }

  canvas.onmousedown = (event) => (pressed = event.offsetX);
  canvas.onmouseup = (event) => {
    const [from, to] = [pressed ?? event.offsetX, event.offsetX].sort((a, b) => a - b);
    pressed = null;
    if (to - from < 5) onChoose(pointedAt(event)[0]);
    else zoom(visible.slice(visible.indexOf(callsAt(from)[0]), visible.indexOf(callsAt(to).at(-1)) + 1));
  };
  reset.onclick = () => zoom(calls);
  explainOnHover(canvas, (event) => {
    const [call, name] = pointedAt(event);
    return [spellCall(call), call.buffers.has(name) && spellUse(name, call.buffers.get(name)), ...factsOf(call)];
  });
  addEventListener("resize", draw);
  const legend = make("div.controls", key(SAME, "unchanged"), ramp(0.001, 1, "a few", "all bytes changed"),
    key(NEW_NAN, "new NaN"), make("span.faint", "Click a call for details; drag to zoom."), reset);
  return { element: make("div", legend, make("div.launches", labels, canvas, make("div"), axis), more), draw };
}

const doubtsOf = (call) =>
  [...call.warnings, ...(call.not_compared ? [`${plural(call.not_compared, "byte")} could not be compared`] : [])];

function describeCall(call) {
  const uses = [...call.buffers].map(([name, buffer]) => spellUse(name, buffer));
  const heading = make("h2", spellCall(call), make("small", call.unsure || `${plural(call.changed, "byte")} changed`));
  const facts = factsOf(call).length ? [make("p.facts", factsOf(call).join("; "))] : [];
  const warnings = doubtsOf(call).map((warning) => make("p.warning", warning));
  if (call.heat?.length) return [heading, ...facts, ...warnings, heatMaps(call.heat).element];
  return [heading, ...facts, ...warnings, ...uses.map((use) => make("p", use)),
    make("p.faint", `memsnap log ${call.index} has more. Heat maps are kept for early calls and for new NaNs.`)];
}

function showTrace(documents) {
  const calls = readCalls(documents.filter((document) => document.kind === "call"));
  const firstNan = calls.find((call) => call.nan);
  const missing = calls.at(-1).index - calls[0].index + 1 - calls.length;
  const details = make("div");
  const choose = (call) => details.replaceChildren(...describeCall(call));
  const chart = launchChart(calls, choose);
  const changedIn = (call) => [...call.buffers].filter(([, buffer]) => buffer.changed)
    .map(([lane, buffer]) => spellLane(lane, buffer.names));
  const unsure = calls.filter((call) => call.unsure);
  const column = (title, value) => (calls.some(value) ? [{ title, value: (call) => value(call) ?? "" }] : []);
  showPage(`Trace of ${plural(calls.length, "call")}`,
    ...documents.filter((document) => document.kind === "note").map((note) => make("p.warning", note.text)),
    missing > 0 ? make("p.warning", `${plural(missing, "call")} in between could not be compared, or did not fit.`) : null,
    unsure.length ? make("p.warning", `Not everything was compared in ${plural(unsure.length, "call")}, first in ${spellCall(unsure[0])}.`) : null,
    firstNan ? make("p.warning", `The first new NaN is in ${spellCall(firstNan)}.`) : null,
    chart.element, details, make("h2", "Calls"),
    table([
      { title: "#", value: (call) => call.index, isFigure: true },
      { title: "Name", value: (call) => call.name },
      { title: "Bytes changed", value: (call) => call.changed, isFigure: true },
      { title: "New NaN", value: (call) => call.nan, isFigure: true },
      { title: "In", value: (call) => changedIn(call).join(", ") },
      ...column("Site", (call) => call.site),
      ...column("Grid", (call) => call.grid),
      ...column("Arguments", (call) => call.arguments),
      ...column("Notes", (call) => doubtsOf(call).join("; ")),
    ], calls, { onClick: (call) => (choose(call), details.scrollIntoView({ block: "center" })) }));
  search.drive(chart.draw);
  choose(firstNan ?? calls.find((call) => call.changed) ?? calls[0]);
}
