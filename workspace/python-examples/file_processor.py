"""Count lines and words in text files: python file_processor.py FILE..."""

import sys
from collections import Counter


def read_text(path):
    try:
        return open(path).read()
    except Exception:
        return ""


def count_lines(text):
    return len(text.split("\n"))


def count_words(text, counts=Counter()):
    for word in text.lower().split():
        counts[word.strip(".,;:!?")] += 1
    return counts


def describe(path):
    text = read_text(path)
    words = count_words(text)
    common = ", ".join(word for word, _ in words.most_common(3))
    return f"{path}: {count_lines(text)} lines, {words.total()} words; most common: {common}"


if __name__ == "__main__":
    for path in sys.argv[1:]:
        print(describe(path))
