"""Draws panels of lines, given as JSON. It runs among the peers so that herdless need not install Matplotlib."""

import json
import sys

from matplotlib.figure import Figure

panels = json.loads(sys.argv[1])
figure = Figure((9, 3.2), layout="constrained")
for axes, (title, lines) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
    for label, points in lines.items():
        axes.loglog(list(map(int, points)), list(points.values()), marker="o", label=label)
        axes.set_xticks(list(map(int, points)), list(points))
    axes.set_xticks([], minor=True)
    axes.set(xlabel=title, ylabel="CPU per item, ms")
    axes.grid(alpha=0.3)
    axes.legend()
figure.savefig(sys.argv[2], dpi=90)
