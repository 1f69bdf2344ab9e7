// Where the nodes and edges of a drawing go. ELK lays them out; containers are boxes around their members.

import { shortened } from "./dom.js";

export const TITLE_HEIGHT = 20;
export const LINE_HEIGHT = 14;
export const MARGIN = 7;
const STUB = 12;
const SPACING = { "elk.spacing.nodeNode": 12, "elk.layered.spacing.nodeNodeBetweenLayers": 16, "elk.layered.spacing.edgeNodeBetweenLayers": 6 };
const LAYERS = { "elk.algorithm": "layered", "elk.direction": "RIGHT", "elk.hierarchyHandling": "INCLUDE_CHILDREN", ...SPACING };
const TREE = { "elk.algorithm": "mrtree", "elk.direction": "DOWN", "elk.mrtree.weighting": "MODEL_ORDER", "elk.spacing.nodeNode": 16 };
const ruler = document.createElement("canvas").getContext("2d");
let elk;

function textWidth(text, font) {
  ruler.font = `${font} system-ui, sans-serif`;
  return ruler.measureText(text).width;
}

function box(node, index) {
  const kept = node.contains.length ? 1 : 2; // the rest are in its tooltip
  const hidden = node.attributes.length - kept;
  const shown = hidden > 1 ? [...node.attributes.slice(0, kept), `+${hidden} more`] : node.attributes;
  const title = shortened(node.title, 24);
  const lines = shown.map((line) => shortened(line, 18));
  const widths = [textWidth(title, "600 14px"), ...lines.map((line) => textWidth(line, "12px"))];
  const width = Math.max(...widths, 8) + 2 * MARGIN;
  const height = TITLE_HEIGHT + LINE_HEIGHT * lines.length + MARGIN;
  return { id: `n${index}`, node, title, lines, width, height, children: [] };
}

function elkGraph({ nodes, edges, is_tree: isTree, directed, edge_labels: labels }) {
  const boxes = new Map(nodes.map((node, index) => [node.id, box(node, index)]));
  const kind = isTree ? "branch" : directed ? "arrow" : "line";
  const links = edges.map(([source, target], index) => ({ source, target, kind, label: labels[index] }));
  const nested = new Set();
  for (const container of boxes.values()) {
    for (const member of container.node.contains) {
      // A box can lie in only one other. A dashed line leads to each further container.
      if (nested.has(member)) links.push({ source: member, target: container.node.id, kind: "membership" });
      else container.children.push(boxes.get(member));
      nested.add(member);
    }
  }
  for (const container of [...boxes.values()].filter((found) => found.children.length)) {
    container.layoutOptions = {
      ...SPACING,
      "elk.padding": `[top=${container.height},left=${MARGIN},bottom=${MARGIN},right=${MARGIN}]`,
      "elk.nodeSize.constraints": "MINIMUM_SIZE",
      "elk.nodeSize.minimum": `(${container.width},${container.height})`,
    };
  }
  return {
    id: "root",
    children: [...boxes.values()].filter((found) => !nested.has(found.node.id)),
    edges: links.map(({ source, target, kind, label }, index) => {
      const text = label && shortened(label, 16);
      const labels = text ? [{ text, width: textWidth(text, "12px"), height: LINE_HEIGHT }] : [];
      return { id: `e${index}`, kind, labels, sources: [boxes.get(source).id], targets: [boxes.get(target).id] };
    }),
  };
}

/** Undirected, with no loop, double edge or container: a molecule, say, whose rings should look like rings. */
function isWeb({ directed, nodes, edges }) {
  const pairs = new Set(edges.filter(([a, b]) => a !== b).map((ends) => JSON.stringify(ends.toSorted())));
  return !directed && pairs.size === edges.length && nodes.every((node) => !node.contains.length);
}

async function laidOut(drawing, options) {
  const graph = elkGraph(drawing);
  if (options["elk.algorithm"] === "stress") {
    const widest = (parts) => Math.max(0, ...parts.map((part) => part.width));
    options["elk.stress.desiredEdgeLength"] = widest(graph.children) + widest(graph.edges.flatMap((edge) => edge.labels)) + 24;
  }
  elk ??= new ELK();
  return elk.layout({ ...graph, layoutOptions: { ...options, "elk.json.shapeCoords": "ROOT", "elk.json.edgeCoords": "ROOT" } });
}

/** Where a row of boxes can be broken, so that each line fits `room`: in gaps that only one edge crosses. */
function lineStarts(outer, edges, room) {
  const crosses = (x) => ({ points }) => points.some((point) => point.x < x) && points.some((point) => point.x > x);
  const isGap = (x) => outer.every((box) => box.x > x || box.x + box.width < x) && edges.filter(crosses(x)).length < 2;
  const gaps = outer.map((box) => box.x - STUB).filter(isGap).sort((a, b) => a - b);
  const ends = [...gaps.slice(1), Math.max(...outer.map((box) => box.x + box.width))];
  const starts = [Math.min(...outer.map((box) => box.x)) - STUB];
  gaps.forEach((gap, index) => ends[index] + STUB - starts.at(-1) > room && gap > starts.at(-1) && starts.push(gap));
  return starts;
}

/** Break a long row as text is broken. An edge leaves one line as a stub, and enters the next as one. */
function wrapped(outer, boxes, edges, room) {
  const starts = lineStarts(outer, edges, room);
  if (starts.length < 2) return { boxes, edges };
  const lineOf = ({ x }) => Math.max(0, starts.findLastIndex((start) => start <= x));
  let bottom = 0;
  const drops = starts.map((_, line) => {
    const own = [...outer, ...edges.flatMap((edge) => [...edge.points, ...edge.labels])].filter((part) => lineOf(part) === line);
    const drop = bottom - Math.min(...own.map((part) => part.y));
    bottom = drop + Math.max(...own.map((part) => part.y + (part.height ?? 0))) + STUB;
    return drop;
  });
  const moved = (part) => ({ ...part, x: part.x - starts[lineOf(part)], y: part.y + drops[lineOf(part)] });
  const stub = (point, length) => ({ x: point.x + length, y: point.y });
  const pieces = ({ kind, labels, points }) => {
    const [first, last] = [points[0], points.at(-1)].map(moved);
    if (lineOf(points[0]) === lineOf(points.at(-1))) return [{ kind, labels: labels.map(moved), points: points.map(moved) }];
    return [{ kind: "line", labels: labels.map(moved), points: [first, stub(first, STUB)] }, { kind, labels: [], points: [stub(last, -STUB), last] }];
  };
  return { boxes: boxes.map(moved), edges: edges.flatMap(pieces) };
}

const centre = ({ x, y, width, height }) => ({ x: x + width / 2, y: y + height / 2 });

/** The boxes, outer ones first; and the edges, each with its points and its labels. */
export async function layout(drawing, room) {
  const isStraight = drawing.is_tree || isWeb(drawing);
  const graph = await laidOut(drawing, drawing.is_tree ? TREE : isStraight ? { "elk.algorithm": "stress" } : LAYERS);
  const boxes = [...graph.children];
  for (const container of boxes) boxes.push(...(container.children ?? []));
  const placed = new Map(boxes.map((found) => [found.id, found]));
  const edges = graph.edges.map(({ kind, labels = [], sections = [], sources, targets }) => {
    if (!isStraight) return { kind, labels, points: sections.flatMap((part) => [part.startPoint, ...(part.bendPoints ?? []), part.endPoint]) };
    const [source, target] = [sources, targets].map(([id]) => placed.get(id));
    const [from, to] = [centre(source), centre(target)];
    if (drawing.is_tree) [from.y, to.y] = [source.y + source.height, target.y];
    const centred = (label) => ({ ...label, x: (from.x + to.x - label.width) / 2, y: (from.y + to.y - label.height) / 2 });
    return { kind, labels: labels.map(centred), points: [from, to] };
  });
  return isStraight ? { boxes, edges, isStraight } : wrapped(graph.children, boxes, edges, room);
}
