
// A flame graph with its root on top. Click a frame to zoom in, and one above it to zoom out.
const FRAME_HEIGHT = 21;
const NARROWEST_FRAME = 0.0008; // of the graph's width

// `moved` adds up growth and shrinkage below a node, so that they do not cancel.
function readTree([name, value, reference, ...rest], parent = null) {
  const node = { name, value, reference, parent };
  node.path = parent?.parent ? `${parent.path}/${name}` : name;
  node.children = rest.map((child) => readTree(child, node));
  const sum = (field) => node.children.reduce((total, child) => total + child[field], 0);
  node.moved = sum("moved") + Math.abs(value - sum("value") - (reference - sum("reference")));
  return node;
}

// `style` has color(node) and describe(node). The result has setWidth(field).
function flameGraph(tree, style) {
  const root = readTree(tree);
  const graph = make("div.flame");
  const status = make("p.faint");
  const nodes = new WeakMap();
  let focus = root;
  let field = "value";

  const isFound = (node) => search.isActive() && node !== root && search.finds(node.path);
  const foundIn = (node) =>
    isFound(node) ? node[field] : node.children.reduce((total, child) => total + foundIn(child), 0);

  function addFrame(node, depth, left, width) {
    const frame = make("div.frame", width > 0.02 ? node.name : "");
    const color = style.color(node);
    const isDark = color[0] * 0.3 + color[1] * 0.6 + color[2] * 0.1 < 130;
    Object.assign(frame.style, {
      left: `${left * 100}%`, width: `${width * 100}%`, top: `${depth * FRAME_HEIGHT}px`,
      background: css(color), color: isDark ? "#fff" : "",
    });
    frame.classList.toggle("found", isFound(node));
    frame.classList.toggle("dimmed", search.isActive() && !foundIn(node));
    nodes.set(frame, node);
    graph.append(frame);
    return frame;
  }

  // Returns the depth below the deepest frame.
  function addFrames(node, depth, left) {
    const width = node[field] / focus[field];
    if (!(width >= NARROWEST_FRAME)) return depth;
    addFrame(node, depth, left, width);
    let deepest = depth + 1;
    for (const child of [...node.children].sort((a, b) => b[field] - a[field])) {
      deepest = Math.max(deepest, addFrames(child, depth + 1, left));
      left += child[field] / focus[field];
    }
    return deepest;
  }

  function draw() {
    while (focus.parent && !focus[field]) focus = focus.parent;
    const above = [];
    for (let node = focus.parent; node; node = node.parent) above.unshift(node);
    graph.replaceChildren();
    above.forEach((node, depth) => addFrame(node, depth, 0, 1).classList.add("above"));
    graph.style.height = `${addFrames(focus, above.length, 0) * FRAME_HEIGHT}px`;
    const found = foundIn(root);
    status.textContent = !root[field] ? "Nothing to draw."
      : search.isActive() ? `Found: ${plural(found, "byte")}, ${percent(found, root[field])}` : "";
  }

  graph.onclick = (event) => {
    focus = nodes.get(event.target) ?? focus;
    draw();
  };
  explainOnHover(graph, (event) => {
    const node = nodes.get(event.target);
    return node && [node.path, ...style.describe(node, root)];
  });
  search.drive(draw);
  const setWidth = (wanted) => {
    field = wanted;
    draw();
  };
  return { element: make("div", graph, status), setWidth };
}
