
// The pages for a footprint and for a diff, and the start-up that picks one.
function showPage(title, ...parts) {
  document.title = `memsnap: ${title}`;
  document.body.append(make("header", make("h1", title), search.box), make("main", ...parts), tip);
}

const leftOut = (n, noun, where) =>
  n ? make("p.faint", `${plural(n, `more ${noun}`)} not listed here; ${where} has all.`) : null;

function spellGrowth({ value, reference }) {
  if (value === reference) return "no change";
  const share = !reference ? "new" : !value ? "removed" : percent(Math.abs(value - reference), reference);
  return `${signed(value - reference)} bytes (${share})`;
}

function memorySection({ tree, budget }, isCompared) {
  const [name, value, reference] = tree;
  const graph = flameGraph(tree, {
    color: (node) => shade(isCompared && (node.value - node.reference) / (node.reference || 1)),
    describe: (node, root) => [
      `${plural(node.value, "byte")}, ${percent(node.value, root.value || 1)} of ${name}`,
      isCompared && spellGrowth(node)],
  });
  const facts = [plural(value, "byte"), isCompared && spellGrowth({ value, reference }),
    value <= budget && `${count(budget - value)} left of a budget of ${count(budget)}`];
  const element = make("section", make("h2", name, make("small", facts.filter(Boolean).join(" · "))),
    value > budget ? make("p.warning", `${plural(value - budget, "byte")} over the budget of ${count(budget)}.`) : null,
    graph.element);
  return { element, graph };
}

function showSize(size) {
  const isCompared = size.old !== null;
  const memories = size.memories.map((memory) => memorySection(memory, isCompared));
  const widths = { "new size": "value", "old size": "reference", "bytes added or removed": "moved" };
  const legend = [
    ramp(-1, -0.001, "-100%", "shrank"), key(SAME, "no change"), ramp(0.001, 1, "grew", "+100% or new"),
    choice("Width is", Object.keys(widths), (width) => memories.forEach(({ graph }) => graph.setWidth(widths[width])))];
  const columns = [".text", ".data", ".bss"].map((title, i) => ({
    title, isFigure: true, value: (row) => row[1 + 2 * i],
    show: isCompared && ((row) => growthCell(row[1 + 2 * i], row[2 + 2 * i])),
  }));
  showPage(isCompared ? `${size.old} → ${size.new}` : size.new,
    make("div.controls", ...(isCompared ? legend : []), make("span.faint", "Click a frame to zoom.")),
    ...memories.map((memory) => memory.element), make("h2", "Modules"),
    table([{ title: "Module", value: (row) => row[0] }, ...columns], size.rows, { footer: size.subtotals }),
    leftOut(size.omitted, "row", "--csv"), ...size.notes.map((note) => make("p.faint", `Note: ${note}`)));
}

function changedBytesSection(tree) {
  const graph = flameGraph(tree, {
    color: (node) => (node.reference ? shade(node.value / node.reference) : UNKNOWN),
    describe: (node) => [`${plural(node.value, "byte")} changed`,
      node.reference >= node.value && `${percent(node.value, node.reference)} of its ${count(node.reference)}`],
  });
  return [make("h2", "Changed bytes"), make("div.controls", ramp(0.001, 1, "a little", "all of it changed"),
    make("span.faint", "Click a frame to zoom.")), graph.element];
}

function arraysSection(diff) {
  if (!diff.heat?.length) return [];
  const maps = heatMaps(diff.heat);
  search.drive(maps.filter);
  return [make("h2", "Arrays"), maps.element, leftOut(diff.omitted_arrays, "array", "--json")];
}

function changesSection(diff) {
  if (!diff.changes?.length) return [];
  const columns = ["Bytes", "Name", "Old", "New", "Type", "In", "Address", "Note"].map((title, i) =>
    ({ title, value: (row) => row[i], isFigure: title === "Bytes" }));
  const isLate = (row) => row[columns.length] ?? 0;
  const rows = [...diff.changes].sort((a, b) => isLate(a) - isLate(b));
  return [make("h2", "Changes"), ...diff.legend.map((line) => make("p.faint", line)),
    table(columns, rows), leftOut(diff.omitted_bytes, "changed byte", "--csv")];
}

function modulesSection({ columns, rows, subtotals }) {
  const figures = columns.map((title, i) => ({ title, value: (row) => row[3 + i], isFigure: true }));
  const size = { title: "Size", value: (row) => row[1], isFigure: true, show: (row) => growthCell(row[1], row[2]) };
  return [make("h2", "Modules"),
    table([{ title: "Module", value: (row) => row[0] }, size, ...figures], rows, { footer: subtotals })];
}

function showDiff(diff) {
  showPage(`${diff.old} → ${diff.new}`,
    ...diff.account.map((line, i) => make(i && !line.startsWith("note:") ? "p.warning" : "p", line)),
    ...(diff.tree[1] ? changedBytesSection(diff.tree) : []),
    ...arraysSection(diff), ...changesSection(diff), ...modulesSection(diff.stat));
}

// A trace that is still being written may end in half a document.
function readDocuments() {
  return [...document.querySelectorAll("script[type='application/json']")].flatMap((script) => {
    try {
      return [JSON.parse(script.textContent)];
    } catch {
      return [];
    }
  });
}

addEventListener("DOMContentLoaded", () => {
  const documents = readDocuments();
  const first = documents[0];
  if (!first) showPage("This file is cut short");
  else if (first.kind === "size") showSize(first);
  else if (first.kind === "diff") showDiff(first);
  else showTrace(documents);
});
