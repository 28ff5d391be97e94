"""Passages, which are texts with a source, and the sources that an answer draws on."""

from typing import Any

from clew.evidence.index import Evidence
from clew.evidence.words import split_sentences, words

_LEAST_WORDS, _LEAST_SHARE = 4, 0.6
_MOST_PASSAGES, _MOST_SENTENCES = 200, 100


def passages_in(value: Any) -> list[dict[str, Any]]:
    """Return a result's passages, which are its records with the fields `source` and `text`."""
    found = value[:_MOST_PASSAGES] if isinstance(value, list) else [value]
    return [each for each in found if isinstance(each, dict) and {"source", "text"} <= each.keys()]


def sources_used(answer: str, evidence: Evidence) -> list[str]:
    """List the source of the passage that best matches each sentence of an answer. A small model seldom cites it."""
    passages = [each for source in evidence.sources.values() for each in passages_in(source.data)][-_MOST_PASSAGES:]
    known = [(words(str(each["text"])[:10_000]), str(each["source"])) for each in passages]
    sentences = [each for line in answer.split("\n") for each in split_sentences(line)] if known else []
    sources = []
    for said in map(words, sentences[:_MOST_SENTENCES]):
        shared, source = max((len(said & held), source) for held, source in known)
        if shared >= max(_LEAST_WORDS, _LEAST_SHARE * len(said)):
            sources.append(source)
    return list(dict.fromkeys(sources))
