// What each view starts with.

const question = (asks, verb, adjective, noun) =>
  JSON.stringify({
    nodes: [
      { id: "q", attributes: [asks] },
      { id: "v", attributes: [verb, "VERB"] },
      { id: "adj", attributes: [adjective, "ADJ"] },
      { id: "n", attributes: [noun, "NOUN"] },
      { id: "np", attributes: ["NP"], contains: ["adj", "n"] },
    ],
    edges: [["q", "v"], ["v", "np"], ["adj", "n"]],
  });

const ring = (atom) =>
  JSON.stringify({
    directed: false,
    nodes: [..."CCCCCC", atom].map((element, id) => ({ id, attributes: [element] })),
    edges: [0, 1, 2, 3, 4, 5, 6].map((id) => ({ source: id, target: id < 6 ? (id + 1) % 6 : 0, label: id < 6 ? "ring" : "single" })),
  });

// Without a kernel of its own, an example takes the best one for text that the service has.
export const COMPARISONS = {
  Sentences: { a: "Who is the president of France?", b: "Who was the first king of Norway?" },
  Graphs: { a: question("who", "is", "prime", "minister"), b: question("who", "was", "foreign", "minister"), kernel: "hdag" },
  Trees: { a: "(VP (V brought) (NP (D a) (N cat)))", b: "(VP (V brought) (NP (D a) (N dog)))", kernel: "sst" },
  Molecules: { a: ring("O"), b: ring("N"), kernel: '{"type": "wl", "depth": 2}' },
  Spans: { a: "The <e1>storm</e1> caused a <e2>flood</e2>.", b: "A small <e1>spark</e1> caused the <e2>fire</e2>.", kernel: "relations" },
};

export const SENTENCES = [
  "Who is the president of France?",
  "Who was the first king of Norway?",
  "Where is the tallest tower in Spain?",
  "Where is the oldest bridge in Rome?",
  "How many moons does Mars have?",
  "How many legs does a spider have?",
];

export const TO_CLASSIFY = "In what year did the war end?";
export const QUERY = "Who wrote the first novel?";
