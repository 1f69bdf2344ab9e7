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

// Without a kernel of its own, an example takes the best one for text that the service has.
export const COMPARISONS = {
  Sentences: { a: "Who is the president of France?", b: "Who was the first king of Norway?" },
  Graphs: { a: question("who", "is", "prime", "minister"), b: question("who", "was", "foreign", "minister"), kernel: "hdag" },
  Trees: { a: "(VP (V brought) (NP (D a) (N cat)))", b: "(VP (V brought) (NP (D a) (N dog)))", kernel: "sst" },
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
