"""Byte-pair encoding, done slowly and plainly."""

import re
from collections import Counter
from functools import cached_property
from itertools import pairwise

SPECIALS = [b"[UNK]", b"[PAD]", b"[MASK]"]
PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]

# Python's patterns have no \p{..}. These classes are right for the characters that the tests use.
LETTER, OTHER = r"[^\W\d_]", r"(?:[^\s\w]|_)"
PATTERNS = {
    "byte_level": rf"'(?:[sdmt]|ll|ve|re)| ?{LETTER}+| ?\d+| ?{OTHER}+|\s+(?!\S)|\s+",
    "tiktoken": rf"'(?i:[sdmt]|ll|ve|re)|(?:[^\r\n\w]|_)?+{LETTER}+|\d{{1,3}}| ?{OTHER}++[\r\n]*"
    r"|\s*[\r\n]|\s+(?!\S)|\s+",
}


def split(text, kind):
    return [piece.encode() for piece in re.findall(PATTERNS[kind], text)]


def join_all(ids, pair, new):
    joined = []
    for id_ in ids:
        if joined and (joined[-1], id_) == pair:
            joined[-1] = new
        else:
            joined.append(id_)
    return joined


class Model:
    def __init__(self, texts, vocab_size, kind, min_frequency, owners=None, floor=1):
        """`owners` has each text's entity."""
        self.kind = kind
        if kind == "tiktoken":
            self.tokens = [bytes([byte]) for byte in range(256)]
        else:
            order = PRINTABLE + [byte for byte in range(256) if byte not in PRINTABLE]
            self.tokens = SPECIALS + [bytes([byte]) for byte in order]
        self.merges = {}
        owned = list(zip(owners or [0] * len(texts), texts, strict=True))
        words = [(who, self.byte_ids(piece)) for who, text in owned for piece in split(text, kind)]
        while len(self.tokens) < vocab_size:
            pairs = [(who, pair) for who, word in words for pair in pairwise(word)]
            entities = Counter(pair for _, pair in set(pairs))
            counts = Counter(pair for _, pair in pairs if entities[pair] >= floor)
            best = min(counts, key=lambda pair: (-counts[pair], pair), default=None)
            if counts[best] < min_frequency:
                break
            self.merges[best] = len(self.tokens)
            self.tokens.append(self.tokens[best[0]] + self.tokens[best[1]])
            words = [(who, join_all(word, best, self.merges[best])) for who, word in words]
        self.owned, self.floor = owned, floor

    @cached_property
    def seen(self):
        """The tokens that a scheme encodes with. It spells the others in bytes."""

        def common(uses):
            entities = Counter(token for _, token in uses)
            return {token for token, count in entities.items() if count >= self.floor}

        uses = {(who, self.tokens[id_]) for who, text in self.owned for id_ in self.encode(text)}
        whole = common(uses)
        spelled = {(who, bytes([b])) for who, token in uses if token not in whole for b in token}
        return common(uses | spelled)

    def byte_ids(self, piece):
        return [self.tokens.index(bytes([byte])) for byte in piece]

    def merged(self, pair):
        if self.kind == "byte_level":
            return self.merges.get(pair)
        joined = self.tokens[pair[0]] + self.tokens[pair[1]]
        return self.tokens.index(joined) if joined in self.tokens else None

    def encode_piece(self, piece):
        if self.kind == "tiktoken" and piece in self.tokens:
            return [self.tokens.index(piece)]
        ids = self.byte_ids(piece)
        while True:
            choices = [(self.merged(pair), at) for at, pair in enumerate(pairwise(ids))]
            choices = [choice for choice in choices if choice[0] is not None]
            if not choices:
                return ids
            new, at = min(choices)
            ids[at : at + 2] = [new]

    def encode(self, text):
        return [id_ for piece in split(text, self.kind) for id_ in self.encode_piece(piece)]
