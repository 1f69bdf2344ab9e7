"""From text and CoNLL-U with spans to what stands around and between the spans."""
