"""Usage: tidy_commands.py BUILD_FOLDER CLANG

Writes BUILD_FOLDER/tidy/compile_commands.json, in which Clang's precompiled headers take the place
of GCC's. Parsing the libraries' headers is most of clang-tidy's time.
"""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

GCC_HEADER = re.compile(r" -fpch-preprocess -include (\S+)")


def precompile(clang: str, command: str, header: Path, output: Path) -> None:
    flags = shlex.split(GCC_HEADER.sub("", command).partition(" -MD ")[0])
    flags = flags[next(i for i, flag in enumerate(flags) if flag.startswith("-")) :]
    arguments = [*flags, "-w", "-fpch-instantiate-templates", "-xc++-header"]
    subprocess.run([clang, *arguments, header, "-o", output], cwd=output.parents[1], check=True)


def main(build: Path, clang: str) -> None:
    (build / "tidy").mkdir(exist_ok=True)
    headers = Path(__file__).resolve().parents[2] / "pch"
    entries = json.loads((build / "compile_commands.json").read_text())
    made = set()
    for entry in entries:
        if header := GCC_HEADER.search(entry["command"]):
            output = build / "tidy" / f"{Path(entry['output']).parent.name}ch"
            if output not in made:
                precompile(clang, entry["command"], headers / Path(header[1]).name, output)
                made.add(output)
            entry["command"] = entry["command"].replace(
                header[0], f" -include-pch {shlex.quote(str(output))}"
            )
    (build / "tidy/compile_commands.json").write_text(json.dumps(entries))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2])
