"""Length bucketing in plain Python, from docs/reference/bucket.md. A bucket is what plain() makes
of one.
"""

import itertools
import math
from fractions import Fraction


def power_length(least, base):
    powers = (Fraction(base) ** k for k in itertools.count())
    return math.floor(next(power for power in powers if power >= least))


def two_bit_length(least):
    return min(n for k in range(64) for n in (1 << k, 3 << k) if n >= least)


def shape_function(name, size, min_length, base=None):
    def shape(length):
        least = max(length, min_length, 1)
        padded = power_length(least, base) if base else two_bit_length(least)
        return max(1, size // padded) if name.endswith("budget") else size, padded

    return shape


def plain(bucket):
    fields = bucket.references, bucket.n_sentences, bucket.non_pad_tokens, bool(bucket.error)
    return bucket.ids.tolist(), bucket.lengths.tolist(), *fields


class Buckets:
    def __init__(self, shapes, max_delay=None, batch_padding=False, pad_id=0):
        self.shapes, self.batch_padding, self.pad_id = shapes, batch_padding, pad_id
        self.delay = max_delay if max_delay and max_delay > 0 else math.inf
        self.open = {}  # By shape, oldest first: when it is due, and its rows.
        self.ready = []

    def push(self, ids, reference, now=0):
        """None for `ids` is a sentence that failed to tokenize."""
        shape = None if ids is None else self.shapes(len(ids))
        if ids is None or shape[0] < 1 or shape[1] < len(ids):
            self.ready.append(([[]], [0], [reference], 1, 0, True))
            return
        _, rows = self.open.setdefault(shape, (now + self.delay, []))
        rows.append((ids, reference))
        if len(rows) == shape[0]:
            self.emit(shape)

    def emit(self, shape):
        _, real = self.open.pop(shape)
        rows = real + [([], None)] * (shape[0] - len(real)) * self.batch_padding
        ids = [row + [self.pad_id] * (shape[1] - len(row)) for row, _ in rows]
        lengths, references = [len(row) for row, _ in rows], [reference for _, reference in rows]
        self.ready.append((ids, lengths, references, len(real), sum(lengths), False))

    def poll(self, now):
        for shape in [shape for shape, (due, _) in self.open.items() if due <= now]:
            self.emit(shape)
        taken, self.ready = self.ready, []
        return taken

    def flush(self):
        return self.poll(math.inf)

    @property
    def deadline(self):
        return min((due for due, _ in self.open.values() if due < math.inf), default=None)
