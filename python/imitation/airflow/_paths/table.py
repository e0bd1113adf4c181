"""Reads a table of names."""

from __future__ import annotations


def parse(text: str) -> dict[str, set[str]]:
    """Give the words that follow each heading, which is a word that ends in a colon."""
    table: dict[str, set[str]] = {}
    names: set[str] = set()
    for word in text.split():
        if word.endswith(":"):
            names = table[word[:-1]] = set()
        else:
            names.add(word)
    return table
