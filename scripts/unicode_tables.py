"""Write src/bpe/unicode_tables.h, the character classes of the built-in split patterns.

    pip install unicodedata2==16.0.0
    python scripts/unicode_tables.py > src/bpe/unicode_tables.h

The version is the one that tokenizers, rustbpe and tiktoken use. Another one changes the tokens of
texts with newly assigned characters.
"""

import importlib
import sys
from collections.abc import Callable

VERSION = "16.0.0"
OTHER, LETTER, NUMBER, SPACE = range(4)
BLOCK = 256
PER_WORD = 32
SPACE_CONTROLS = "\t\n\v\f\r\x85"


def class_of(character: str, category: Callable[[str], str]) -> int:
    if character in SPACE_CONTROLS:
        return SPACE
    return {"L": LETTER, "N": NUMBER, "Z": SPACE}.get(category(character)[0], OTHER)


def pack(classes: list[int]) -> tuple[int, ...]:
    """Two bits for each character, the first one lowest."""
    runs = (classes[at : at + PER_WORD] for at in range(0, len(classes), PER_WORD))
    return tuple(sum(value << 2 * at for at, value in enumerate(run)) for run in runs)


def print_array(declaration: str, items: list[str], per_line: int) -> None:
    print(f"static const {declaration}[{len(items)}] = {{")
    for at in range(0, len(items), per_line):
        print("    " + ", ".join(items[at : at + per_line]) + ",")
    print("};")


def main() -> None:
    database = importlib.import_module("unicodedata2")
    if database.unidata_version != VERSION:
        sys.exit(f"this needs unicodedata2 {VERSION}, not {database.unidata_version}")
    classes = [class_of(chr(point), database.category) for point in range(sys.maxunicode + 1)]
    blocks = [pack(classes[at : at + BLOCK]) for at in range(0, len(classes), BLOCK)]
    while not any(blocks[-1]):
        blocks.pop()
    distinct = list(dict.fromkeys(blocks))

    print(f"/* Written by scripts/unicode_tables.py from Unicode {VERSION}. Do not edit. */")
    print("#ifndef EVT_BPE_UNICODE_TABLES_H\n#define EVT_BPE_UNICODE_TABLES_H\n")
    print("#include <stdint.h>\n\n/* clang-format off */")
    print_array("uint8_t ascii_classes", [str(value) for value in classes[:128]], 32)
    print("\n/* For each run of 256 code points, the number of its block. */")
    print_array("uint8_t block_numbers", [f"{distinct.index(block):3}" for block in blocks], 16)
    print("\n/* Eight words for each block, with two bits for each code point. */")
    print_array("uint64_t block_words", [f"0x{w:016x}" for block in distinct for w in block], 4)
    print("/* clang-format on */\n\n#endif")


if __name__ == "__main__":
    main()
