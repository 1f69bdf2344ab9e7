// Graphs and trees as SVG, with each node coloured by its share.

import { button, html, largestOf, number, percent, quiet, svg } from "./dom.js";
import { LINE_HEIGHT, MARGIN, TITLE_HEIGHT, layout } from "./layout.js";

const ZOOM_STEP = 1.25;
const BORDER = 4;

function nodeElement({ node, title, lines, x, y, width, height, children }, share, largest) {
  const tooltip = [`${node.title} (id ${node.id})`, ...(share ? [`share ${number(share)}`] : []), ...node.attributes];
  return svg(
    "g",
    { class: children?.length ? "node container" : "node", "data-id": node.id, transform: `translate(${x} ${y})`, "--share": percent(share ?? 0, largest) },
    svg("title", {}, tooltip.join("\n")),
    svg("rect", { width, height, rx: 6 }),
    svg("text", { class: "title", x: MARGIN, y: TITLE_HEIGHT - 2 }, title),
    lines.map((line, row) => svg("text", { x: MARGIN, y: TITLE_HEIGHT + LINE_HEIGHT * (row + 1) - 1 }, line)),
  );
}

function picture({ boxes, edges, isStraight }, name, shares) {
  const labels = edges.flatMap((edge) => edge.labels);
  const parts = [...boxes, ...labels, ...edges.flatMap((edge) => edge.points)];
  const [left, top] = ["x", "y"].map((axis) => Math.min(...parts.map((part) => part[axis])) - BORDER);
  const width = Math.max(...parts.map((part) => part.x + (part.width ?? 0))) + BORDER - left;
  const height = Math.max(...parts.map((part) => part.y + (part.height ?? 0))) + BORDER - top;
  const arrow = { id: `arrow-${name}`, viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" };
  const largest = largestOf([...shares.values()]);
  const nodes = boxes.map((box) => nodeElement(box, shares.get(box.node.id), largest));
  const lines = edges.map(({ kind, points }) =>
    svg("polyline", { class: `edge ${kind}`, points: points.map(({ x, y }) => `${x},${y}`).join(" "), "marker-end": kind === "arrow" && `url(#${arrow.id})` }),
  );
  return svg(
    "svg",
    { viewBox: `${left} ${top} ${width} ${height}`, width, role: "img", "aria-label": `Input ${name}, with ${boxes.length} nodes` },
    svg("marker", arrow, svg("path", { d: "M0 0L8 4L0 8z" })),
    isStraight ? [lines, nodes] : [nodes, lines], // a straight line ends under its nodes
    labels.map(({ text, x, y }) => svg("text", { class: "edge-label", x, y: y + LINE_HEIGHT - 3 }, text)),
  );
}

/** It starts at its full size, at which it can be read, and scrolls if it is wider than its frame. */
function zoomable(image, name) {
  const frame = html("div", { class: "scroll drawing", tabindex: 0, role: "group", "aria-label": `Drawing of ${name}` }, image);
  const resize = (width) => () => image.setAttribute("width", width(image.width.baseVal.value));
  const tools = [
    button("−", resize((width) => width / ZOOM_STEP), { "aria-label": `Zoom out of ${name}` }),
    button("+", resize((width) => width * ZOOM_STEP), { "aria-label": `Zoom into ${name}` }),
    button("Fit", resize(() => Math.min(frame.clientWidth, image.viewBox.baseVal.width))),
  ];
  return html("div", {}, frame, html("div", { class: "row tools zoom" }, tools));
}

/** The element for one of /explain's drawings, or for the lack of one. `name` is unique in the page. */
export async function drawn(drawing, name, room, shares = {}) {
  if (!drawing) return quiet("Nothing to draw: this is no graph or tree, or a very large one.");
  if (!drawing.nodes.length) return quiet("This input is empty.");
  const placed = await layout(drawing, room).catch(() => null);
  return placed ? zoomable(picture(placed, name, new Map(Object.entries(shares))), name) : quiet("This graph could not be laid out.");
}

export function lightNodes(holder, ids = []) {
  const lit = new Set(ids);
  for (const node of holder.querySelectorAll(".node")) node.classList.toggle("lit", lit.has(node.dataset.id));
  const frame = holder.querySelector(".drawing");
  const [first, seen] = [holder.querySelector(".lit"), frame].map((element) => element?.getBoundingClientRect());
  if (!first) return;
  if (first.left < seen.left || first.right > seen.right) frame.scrollLeft += first.left - seen.left - 30;
}
