"""Draws docs/images/speed.svg from the H100 table of docs/performance.md."""

from pathlib import Path

from matplotlib import pyplot

DOCS = Path(__file__).resolve().parents[1] / "docs"


def read_ratios() -> dict[str, dict[str, float]]:
    """By batch, then network."""
    page = (DOCS / "performance.md").read_text(encoding="utf-8")
    table = page[page.index("| H100, FP16 |") :].split("\n\n")[0]
    ratios: dict[str, dict[str, float]] = {}
    for line in table.splitlines()[2:]:
        network, batch, *_, ratio = (cell.strip() for cell in line.strip("|").split("|"))
        ratios.setdefault(batch, {})[network] = float(ratio)
    return ratios


def main() -> None:
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "clnn"})
    ratios = read_ratios()
    figure, panels = pyplot.subplots(
        1, len(ratios), figsize=(8, 2.6), sharex=True, sharey=True, layout="constrained"
    )
    for panel, (batch, rows) in zip(panels, ratios.items(), strict=True):
        bars = panel.barh(list(rows), list(rows.values()), color="#2f6fb0")
        panel.bar_label(bars, fmt="%.2f", padding=-28, color="white")
        panel.axvline(1, color="#888888", linewidth=1, zorder=0)
        panel.set_title(f"Batch {batch}")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.supxlabel("Rate over torch.compile's (H100, FP16)", fontsize="medium")
    figure.savefig(DOCS / "images/speed.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
