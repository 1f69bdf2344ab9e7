// Building the page. Strings only ever become text nodes or attribute values, never markup.

export const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function number(value, decimals = 3) {
  const size = Math.abs(value);
  return size >= 1e5 || (size && size < 10 ** -decimals) ? value.toExponential(1) : value.toFixed(decimals);
}

export function shortened(text, longest) {
  const letters = [...text];
  return letters.length > longest ? letters.slice(0, longest - 1).join("") + "…" : text;
}

export const percent = (part, whole) => `${whole ? (100 * Math.abs(part)) / whole : 0}%`;

/** List items with bars. Pointing at one or focusing it calls `light` with it, and a click keeps it lit. */
export function featureItems(features, light, largest = Math.abs(features[0]?.contribution)) {
  let kept = null;
  const buttons = features.map((feature) =>
    html(
      "button",
      {
        type: "button",
        "aria-pressed": false,
        "--share": percent(feature.contribution, largest),
        pointerenter: () => light(feature),
        focus: () => light(feature),
        pointerleave: () => light(kept),
        blur: () => light(kept),
        click: () => {
          kept = kept === feature ? null : feature;
          buttons.forEach((button, index) => button.setAttribute("aria-pressed", features[index] === kept));
          light(kept);
        },
      },
      html("span", {}, feature.feature),
      html("data", { value: feature.contribution }, number(feature.contribution)),
    ),
  );
  return buttons.map((button) => html("li", {}, button));
}
