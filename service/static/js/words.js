// A text whose words are coloured by their shares.

import { html, largestOf, number, percent } from "./dom.js";

/** The nodes of some terms on one side, as [start, end, share]. */
export const spannedShares = (terms, side) =>
  terms.flatMap(({ shares, spans }) => Object.entries(spans?.[side] ?? {}).map(([node, span]) => [...span, shares[side][node]]));

/** The text cut wherever a span starts or ends, and around white space. Spans count code points. */
function piecesOf(text, spans) {
  const letters = [...text];
  const isSpace = (at) => /\s/.test(letters[at]);
  const cuts = new Set(spans.flatMap(([start, end]) => [start, end]));
  const pieces = [];
  letters.forEach((letter, at) => {
    if (!at || cuts.has(at) || isSpace(at) !== isSpace(at - 1)) pieces.push({ start: at, words: "", share: 0, isSpace: isSpace(at) });
    pieces.at(-1).words += letter;
  });
  return pieces;
}

/** A node that stands for several words gives each an equal part. `light(spans)` points out some of `others`. */
export function colouredWords(text, shares, others = []) {
  const pieces = piecesOf(text, [...shares, ...others]);
  const within = ([start, end]) => pieces.filter((piece) => !piece.isSpace && start <= piece.start && piece.start < end);
  for (const span of shares) within(span).forEach((piece, _, all) => (piece.share += span[2] / all.length));
  const largest = largestOf(pieces.map((piece) => piece.share));
  for (const piece of pieces) {
    const tone = { class: piece.share > 0 ? "for" : "against", title: number(piece.share), "--share": percent(piece.share, largest) };
    piece.element = piece.share ? html("mark", tone, piece.words) : html("span", {}, piece.words);
  }

  function light(spans = []) {
    const lit = new Set(spans.flatMap(within));
    for (const piece of pieces) piece.element.classList.toggle("lit", lit.has(piece));
  }

  return { element: html("p", { class: "marked", dir: "auto" }, pieces.map((piece) => piece.element)), light };
}
