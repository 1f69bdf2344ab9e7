"""xSID's utterances, each from the comments above its words."""

import re

from benchmarks.data.writing import table


def utterances(without_spaces: bool, source: bytes) -> bytes:
    """Japanese comes split into words, which is not how it is typed."""
    found = re.findall(r"^# text = (.*)\n# intent = (.*)", source.decode(), re.MULTILINE)
    rows = [(text.replace(" ", "") if without_spaces else text, intent) for text, intent in found]
    return table(("text", "label"), rows, line_end="\n")
