// Graphs and trees as SVG. ELK lays them out; containers are boxes around their members.

import { html, shortened, svg } from "./dom.js";

const TITLE_HEIGHT = 20;
const LINE_HEIGHT = 13;
const MARGIN = 7;
const SMALLEST_SCALE = 0.62; // a wider drawing scrolls
const ruler = document.createElement("canvas").getContext("2d");
let elk;

function textWidth(text, font) {
  ruler.font = `${font} system-ui, sans-serif`;
  return ruler.measureText(text).width;
}

function box(node, index) {
  const kept = node.contains.length ? 1 : 3; // the rest are in its tooltip
  const hidden = node.attributes.length - kept;
  const shown = hidden > 1 ? [...node.attributes.slice(0, kept), `+${hidden} more`] : node.attributes;
  const title = shortened(node.title, 24);
  const lines = shown.map((line) => shortened(line, 22));
  const widths = [textWidth(title, "600 14px"), ...lines.map((line) => textWidth(line, "11px"))];
  const width = Math.max(...widths, 8) + 2 * MARGIN;
  const height = TITLE_HEIGHT + LINE_HEIGHT * lines.length + MARGIN;
  return { id: `n${index}`, node, title, lines, width, height, children: [] };
}

const edgeLabel = (text) => ({ text, width: textWidth(text, "11px"), height: LINE_HEIGHT });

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
  const spacing = { "elk.spacing.nodeNode": 12, "elk.layered.spacing.nodeNodeBetweenLayers": 16, "elk.layered.spacing.edgeNodeBetweenLayers": 6 };
  for (const container of [...boxes.values()].filter((found) => found.children.length)) {
    container.layoutOptions = {
      ...spacing,
      "elk.padding": `[top=${container.height},left=${MARGIN},bottom=${MARGIN},right=${MARGIN}]`,
      "elk.nodeSize.constraints": "MINIMUM_SIZE",
      "elk.nodeSize.minimum": `(${container.width},${container.height})`,
    };
  }
  const layout = isTree
    ? { "elk.algorithm": "mrtree", "elk.direction": "DOWN", "elk.mrtree.weighting": "MODEL_ORDER", "elk.spacing.nodeNode": 16 }
    : { "elk.algorithm": "layered", "elk.direction": "RIGHT", "elk.hierarchyHandling": "INCLUDE_CHILDREN", ...spacing };
  return {
    id: "root",
    layoutOptions: { ...layout, "elk.padding": "[top=4,left=4,bottom=4,right=4]", "elk.json.shapeCoords": "ROOT", "elk.json.edgeCoords": "ROOT" },
    children: [...boxes.values()].filter((found) => !nested.has(found.node.id)),
    edges: links.map(({ source, target, kind, label }, index) => ({
      id: `e${index}`,
      kind,
      labels: label ? [edgeLabel(shortened(label, 16))] : [],
      sources: [boxes.get(source).id],
      targets: [boxes.get(target).id],
    })),
  };
}

function nodeElement({ node, title, lines, x, y, width, height, children }) {
  return svg(
    "g",
    { class: children?.length ? "node container" : "node", "data-id": node.id, transform: `translate(${x} ${y})` },
    svg("title", {}, [`${node.title} (id ${node.id})`, ...node.attributes].join("\n")),
    svg("rect", { width, height, rx: 6 }),
    svg("text", { class: "title", x: MARGIN, y: TITLE_HEIGHT - 2 }, title),
    ...lines.map((line, row) => svg("text", { x: MARGIN, y: TITLE_HEIGHT + LINE_HEIGHT * (row + 1) - 1 }, line)),
  );
}

function edgeElement(edge, placed, arrow) {
  const [source, target] = [edge.sources, edge.targets].map(([id]) => placed.get(id));
  const routed = (edge.sections ?? []).flatMap((part) => [part.startPoint, ...(part.bendPoints ?? []), part.endPoint]);
  const straight = [
    { x: source.x + source.width / 2, y: source.y + source.height },
    { x: target.x + target.width / 2, y: target.y },
  ];
  const points = (edge.kind === "branch" ? straight : routed).map(({ x, y }) => `${x},${y}`).join(" ");
  const head = edge.kind === "arrow" ? { "marker-end": `url(#${arrow})` } : {};
  return svg("polyline", { class: `edge ${edge.kind}`, points, ...head });
}

/** The element for one of /explain's drawings, or for the lack of one. `name` is unique in the page. */
export async function drawn(drawing, name) {
  if (!drawing) return html("p", { class: "quiet" }, "Nothing to draw: this is no graph or tree, or a very large one.");
  if (!drawing.nodes.length) return html("p", { class: "quiet" }, "This input is empty.");
  elk ??= new ELK();
  let graph;
  try {
    graph = await elk.layout(elkGraph(drawing));
  } catch {
    return html("p", { class: "quiet" }, "This graph could not be laid out.");
  }
  const boxes = [...graph.children];
  for (const container of boxes) boxes.push(...(container.children ?? [])); // outer boxes are painted first
  const placed = new Map(boxes.map((found) => [found.id, found]));
  const width = Math.max(...boxes.map((found) => found.x + found.width), drawing.is_tree ? 0 : graph.width) + 4;
  const height = Math.max(...boxes.map((found) => found.y + found.height), drawing.is_tree ? 0 : graph.height) + 4;
  const arrow = `arrow-${name}`;
  const marker = { id: arrow, viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" };
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `Input ${name}, with ${boxes.length} nodes` },
    svg("marker", marker, svg("path", { d: "M0 0L8 4L0 8z" })),
    ...boxes.map(nodeElement),
    ...graph.edges.map((edge) => edgeElement(edge, placed, arrow)),
    ...graph.edges.flatMap((edge) => edge.labels ?? []).map(({ text, x, y }) => svg("text", { class: "edge-label", x, y: y + LINE_HEIGHT - 3 }, text)),
  );
  picture.style.width = `clamp(${SMALLEST_SCALE * width}px, 100%, ${width}px)`;
  return picture;
}

export function lightNodes(holder, ids) {
  const lit = new Set(ids);
  for (const node of holder.querySelectorAll(".node")) node.classList.toggle("lit", lit.has(node.dataset.id));
  const first = holder.querySelector(".lit")?.getBoundingClientRect();
  const frame = holder.getBoundingClientRect();
  if (first && (first.left < frame.left || first.right > frame.right)) holder.scrollLeft += first.left - frame.left - 30;
}
