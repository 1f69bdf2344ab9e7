// One prediction, with the evidence for and against it marked on the words.

import { html, largestOf, number, quiet } from "./dom.js";
import { featureItems, merged } from "./features.js";
import { glimpse } from "./inputs.js";
import { colouredWords, spannedShares } from "./words.js";

const SCORES_SHOWN = 4;

const total = (amounts) => amounts.reduce((sum, amount) => sum + amount, 0);

/** A term that has no features is one item, which its mappings tell from others of its type. */
const withTermName = (feature, { type, mappings }) =>
  feature.feature === `(${type} kernel)` ? { ...feature, feature: `(${[...mappings, type].join(" · ")} kernel)` } : feature;

/** The text, coloured by the terms that point into it, and a sentence on what the colours leave out. */
function wordsOf(terms, features, input) {
  const text = terms.find((term) => "input" in term.texts)?.texts.input;
  const isOnText = (term) => text !== undefined && term.texts.input === text;
  const spansOf = (feature) => (feature?.parts ?? []).filter((part) => isOnText(terms[part.term])).flatMap((part) => part.spans.input);
  const shares = spannedShares(terms.filter(isOnText), "input");
  const words = colouredWords(text ?? glimpse(input), shares, features.flatMap(spansOf));
  const onWords = total(shares.map(([, , share]) => share));
  const elsewhere = total(terms.map((term) => term.share)) - onWords;
  const remark = shares.length && Math.abs(elsewhere) > 1e-9 ? `The coloured words add ${number(onWords)}, and what belongs to no word adds ${number(elsewhere)}.` : "";
  return { element: words.element, remark, light: (feature) => words.light(spansOf(feature)) };
}

export function predictionCard({ label, labels, scores, explanation }, input) {
  const { terms, neighbors, bias, rest } = explanation;
  const features = merged([...explanation.for, ...explanation.against].map((feature) => withTermName(feature, terms[feature.term])));
  const words = wordsOf(terms, features, input);
  const ranked = Object.entries(scores).sort(([, a], [, b]) => b - a);
  const [best, score] = ranked[0];

  function reasons(title, side, sign) {
    const own = features.filter((feature) => Math.sign(feature.contribution) === sign);
    const items = featureItems(own, words.light, largestOf(features.map((feature) => feature.contribution)));
    return html("div", {}, html("h2", {}, `${title} ${best}`), own.length ? html("ol", { class: `features ${side}` }, items) : quiet("Nothing."));
  }

  const nearest = neighbors.map((near) => html("li", {}, glimpse(near.input), html("small", {}, `${near.label ?? ""} · ${number(near.similarity, 2)}`)));
  return html(
    "article",
    { class: "card" },
    html(
      "p",
      { class: "verdict row" },
      (labels ?? [label]).map((one) => html("strong", {}, one)),
      labels?.length === 0 && "No label holds.",
      ranked.slice(0, SCORES_SHOWN).map(([name, value]) => html("span", { class: "quiet" }, `${name} ${number(value, 2)}`)),
    ),
    words.element,
    html(
      "div",
      { class: "spread" },
      reasons("For", "for", 1),
      reasons("Against", "against", -1),
      nearest.length > 0 && html("div", {}, html("h2", {}, "Nearest examples"), html("ul", { class: "neighbors" }, nearest)),
    ),
    quiet(`These, all the others (${number(rest)}) and the bias (${number(bias)}) add up to the score, ${number(score)}. ${words.remark}`),
  );
}

export const valueCard = (value, input) => html("article", { class: "card" }, html("p", { class: "verdict row" }, html("strong", {}, number(value)), glimpse(input)));
