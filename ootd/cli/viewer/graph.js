// Draws a belief graph. Rooms lie as their directions say, and each holds a tree of its things.
// An edge that neither places a thing nor joins two rooms is written beside its subject.
const LINE = 18, LETTER = 7.3, INDENT = 16, PAD = 8, GAP = 26;
const WAYS = new Map([["north_of", [0, -1]], ["south_of", [0, 1]], ["east_of", [1, 0]], ["west_of", [-1, 0]]]);
const PLACES = ["at", "in", "on"];

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// Each room's [column, row]. A room that no known way leads to starts a column of its own.
function placeRooms(rooms, links) {
  const cells = new Map();
  const taken = (cell) => [...cells.values()].some((other) => `${other}` === `${cell}`);
  function settle(room, cell) {
    while (taken(cell)) cell = [cell[0], cell[1] + 1];
    cells.set(room, cell);
    for (const { subject, relation, target } of links) {
      const [x, y] = WAYS.get(relation) ?? [0, 1];
      if (target === room && !cells.has(subject)) settle(subject, [cell[0] + x, cell[1] + y]);
      if (subject === room && !cells.has(target)) settle(target, [cell[0] - x, cell[1] - y]);
    }
  }
  for (const room of rooms) {
    if (!cells.has(room)) settle(room, [Math.max(-1, ...[...cells.values()].map(([x]) => x)) + 1, 0]);
  }
  return cells;
}

// The lines of each box: a root, then what is placed in it, depth first.
function outline(edges, rooms) {
  const links = edges.filter((e) => rooms.has(e.subject) && rooms.has(e.target));
  const places = (e) => !links.includes(e) && (PLACES.includes(e.relation) || rooms.has(e.target));
  const shown = new Set();
  function lines(name, edge, depth, parent) {
    const line = { name, edge, depth, parent, tags: [] };
    if (edge?.change === "removed" || shown.has(name)) return [line];
    shown.add(name);
    line.tags = edges.filter((e) => e.subject === name && !places(e) && !links.includes(e));
    const inside = edges.filter((e) => e.target === name && places(e));
    return [line, ...inside.flatMap((e) => lines(e.subject, e, depth + 1, line))];
  }
  const boxes = new Map([...rooms].map((room) => [room, lines(room, null, 0)]));
  const roots = [...edges.filter(places).map((e) => e.target), ...edges.map((e) => e.subject)];
  const loose = roots.flatMap((name) => (shown.has(name) ? [] : lines(name, null, 0)));
  return { links, boxes, loose };
}

function words({ name, edge, tags }) {
  const change = edge && edge.change !== "kept" ? edge.change : "";
  const placed = edge ? [[name, change], [` ${edge.relation}`, edge.change]] : [[name, "room"]];
  const told = tags.map((e) => [e.relation === "is" ? e.target : `${e.relation} ${e.target}`, e.change]);
  return [...placed, ...told.flatMap((tag) => [["\u00a0· ", "kept"], tag])];
}

// A line's words, folded so that one thing with many states does not widen its whole column.
function fold(line) {
  const rows = [[]], letters = (row) => row.reduce((sum, [text]) => sum + text.length, 0);
  for (const word of words(line)) {
    if (word[0].includes("·") && letters(rows.at(-1)) > 22) rows.push([]);
    rows.at(-1).push(word);
  }
  return { rows, width: line.depth * INDENT + LETTER * Math.max(...rows.map(letters)) };
}

function drawBox(lines) {
  const parts = [];
  let row = 0, width = 0;
  for (const line of lines) {
    const folded = fold(line);
    line.x = PAD + line.depth * INDENT;
    line.y = PAD + row * LINE + 13;
    if (line.parent) {
      const d = `M${line.parent.x + 4} ${line.parent.y + 4}V${line.y - 4}H${line.x - 3}`;
      parts.push(shape("path", { d, class: line.edge.change }));
    }
    for (const spans of folded.rows) {
      const texts = spans.map(([text, style]) => shape("tspan", { class: style }, text));
      parts.push(shape("text", { x: line.x, y: PAD + row++ * LINE + 13 }, ...texts));
    }
    width = Math.max(width, folded.width);
  }
  const here = lines.some(({ name, edge }) => name === "player" && edge && edge.change !== "removed");
  return { parts, here, width: width + 2 * PAD, height: row * LINE + 2 * PAD };
}

// `edges` are { subject, relation, target, change }, where change is added, removed or kept.
function drawGraph(edges) {
  const isWay = (e) => e.relation.endsWith("_of") && e.relation !== "part_of";
  const rooms = new Set(edges.filter((e) => e.relation === "at" || isWay(e)).map((e) => e.target));
  const { links, boxes, loose } = outline(edges, rooms);
  const cells = placeRooms(rooms, links);
  const drawn = new Map([...boxes].map(([room, lines]) => [room, drawBox(lines)]));

  const extent = [0, 0];
  ["width", "height"].forEach((size, axis) => {
    for (const at of [...new Set([...cells.values()].map((cell) => cell[axis]))].sort((a, b) => a - b)) {
      const band = [...rooms].filter((room) => cells.get(room)[axis] === at).map((room) => drawn.get(room));
      const widest = Math.max(...band.map((box) => box[size]));
      for (const box of band) box["xy"[axis]] = extent[axis] + (widest - box[size]) / 2;
      extent[axis] += widest + GAP;
    }
  });
  const all = [...drawn.values()];
  if (loose.length) all.push({ ...drawBox(loose), x: 0, y: extent[1] });

  const centre = (room) => { const b = drawn.get(room); return `${b.x + b.width / 2} ${b.y + b.height / 2}`; };
  const ways = links.map((e) =>
    shape("path", { d: `M${centre(e.subject)}L${centre(e.target)}`, class: e.change },
      shape("title", {}, `${e.subject} ${e.relation} ${e.target}`)));
  const groups = all.map(({ x, y, width, height, here, parts }) =>
    shape("g", { transform: `translate(${x} ${y})` },
      shape("rect", { width, height, rx: 6, class: here ? "here" : "" }), ...parts));
  const width = Math.max(0, ...all.map((b) => b.x + b.width)) + 4;
  const height = Math.max(0, ...all.map((b) => b.y + b.height)) + 4;
  return shape("svg", { width, height, viewBox: `-2 -2 ${width} ${height}`, role: "img" }, ...ways, ...groups);
}
