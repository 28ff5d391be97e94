"""Splitting text into sentences."""

import re

SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!approx\.)(?<!\b[A-Z][a-z]\.)(?<!\bMrs\.)"
    r"(?<!\b(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\.)\s+|(?<=[。！？])"
)
_INITIAL = re.compile(r"\b\w\.$")


def split_sentences(text: str, edited: bool = False) -> list[str]:
    """Split a paragraph into sentences, without the white space between them.

    Args:
        edited: The text is a document's, where no sentence begins in lower case or ends in an initial.
    """
    sentences, start = [], 0
    for end in SENTENCE_END.finditer(text):
        after = text[end.end() : end.end() + 1]
        goes_on = after.islower() or _INITIAL.search(text[max(start, end.start() - 3) : end.start()])
        if not (edited and end[0] and goes_on):
            sentences.append(text[start : end.start()])
            start = end.end()
    return list(filter(str.strip, [*sentences, text[start:]]))
