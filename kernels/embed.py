#!/usr/bin/env python3
"""Writes text files as the rows of a C++ table: embed.py OUTPUT FILE..."""

import sys
from pathlib import Path


def table_row(path: Path) -> str:
    text = path.read_text("utf-8")
    return f'{{"{path.parent.name}/{path.name}", R"kernel({text})kernel"}},\n'


if __name__ == "__main__":
    Path(sys.argv[1]).write_text("".join(table_row(Path(name)) for name in sys.argv[2:]), "utf-8")
