"""cocoa's tokenizing step, on the folder that its collating step would leave.

Run as `python -m bench.cocoa_peer DATA OUT CLASS...`, with the classes in the order of their ties.
With no arguments it only imports, which shows what that costs.
"""

import sys
from pathlib import Path

from cocoa.tokenizer import Tokenizer


def main(data: str, out: str, *classes: str) -> None:
    folder = Path(out)
    folder.mkdir()
    for name in ("meds.parquet", "subject_splits.parquet"):
        (folder / name).symlink_to(Path(data, name))
    ordering = ["BOS", "TIME", *classes, "EOS"]
    Tokenizer(processed_data_home=folder, insert_spacers=True, ordering=ordering).save_all()


if __name__ == "__main__" and sys.argv[1:]:
    main(*sys.argv[1:])
