// One prediction, with the evidence for and against it marked on the words.

import { featureItems, html, number, percent, shortened } from "./dom.js";

const asTyped = (input) => shortened(input.text ?? input.tree ?? JSON.stringify(input), 200);

/** The text cut wherever a span starts or ends. A feature's contribution is spread over its letters. */
function markedText(text, features) {
  const letters = [...text]; // spans count code points
  const cuts = [...new Set([0, letters.length, ...features.flatMap((feature) => feature.spans.input.flat())])];
  cuts.sort((a, b) => a - b);
  const pieces = cuts.slice(1).map((end, index) => {
    const start = cuts[index];
    const words = letters.slice(start, end).join("");
    const covering = features.filter((feature) => feature.spans.input.some(([from, to]) => from <= start && end <= to));
    const weight = covering.reduce((sum, feature) => sum + feature.contribution / feature.spans.input.length, 0);
    return { words, covering, weight };
  });
  const largest = Math.max(...pieces.map((piece) => Math.abs(piece.weight)));
  for (const piece of pieces) {
    const tone = { class: piece.weight > 0 ? "for" : "against", title: number(piece.weight) };
    const share = percent(0.1 * largest + 0.4 * Math.abs(piece.weight), largest);
    piece.element = piece.weight ? html("mark", { ...tone, "--share": share }, piece.words) : html("span", {}, piece.words);
  }
  return {
    element: html("p", { class: "marked", dir: "auto" }, ...pieces.map((piece) => piece.element)),
    light: (feature) => pieces.forEach((piece) => piece.element.classList.toggle("lit", piece.covering.includes(feature))),
  };
}

export function predictionCard({ label, scores, explanation }, input) {
  const { terms, neighbors, bias, rest } = explanation;
  const features = [...explanation.for, ...explanation.against];
  const text = terms.find((term) => term.texts.input !== undefined)?.texts.input;
  const onText = features.filter((feature) => text !== undefined && terms[feature.term].texts.input === text);
  const marked = markedText(text ?? (typeof input === "string" ? input : asTyped(input)), onText);
  const largest = Math.max(...features.map((feature) => Math.abs(feature.contribution)));
  const reasons = (title, side) =>
    html(
      "div",
      {},
      html("h2", {}, title),
      explanation[side].length
        ? html("ol", { class: `features ${side}` }, ...featureItems(explanation[side], marked.light, largest))
        : html("p", { class: "quiet" }, "Nothing."),
    );
  const ranked = Object.entries(scores).sort(([, a], [, b]) => b - a);
  const nearest = neighbors.map((neighbor) =>
    html("li", {}, asTyped(neighbor.input), html("small", {}, `${neighbor.label ?? ""} · ${number(neighbor.similarity, 2)}`)),
  );
  return html(
    "article",
    { class: "card" },
    html(
      "p",
      { class: "verdict" },
      html("strong", {}, label),
      ...ranked.slice(0, 4).map(([name, score]) => html("span", { class: "quiet" }, `${name} ${number(score, 2)}`)),
    ),
    marked.element,
    html(
      "div",
      { class: "reasons" },
      reasons("For", "for"),
      reasons("Against", "against"),
      ...(nearest.length ? [html("div", {}, html("h2", {}, "Nearest examples"), html("ul", { class: "neighbors" }, ...nearest))] : []),
    ),
    html("p", { class: "quiet" }, `These, all the others (${number(rest)}) and the bias (${number(bias)}) add up to the score, ${number(scores[label])}.`),
  );
}
