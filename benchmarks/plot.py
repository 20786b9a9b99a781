"""The frame-time picture."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks.stage import PACUE, UNMANAGED

_COLOURS = {"Alone": "#70757d", UNMANAGED: "#d0492f", PACUE: "#15875a"}


def frame_times(scenes: Mapping[str, Mapping[str, Sequence[float]]], path: Path) -> None:
    from matplotlib.figure import Figure  # only one table needs it

    figure = Figure(figsize=(4 * len(scenes), 3.2), layout="constrained")
    panes = figure.subplots(1, len(scenes), sharey=True, squeeze=False)[0]
    for pane, (label, traces) in zip(panes, scenes.items(), strict=True):
        for name, times in traces.items():
            pane.plot(times, label=name, linewidth=1, color=_COLOURS.get(name, "#d99a1c"))
        pane.set(title=label, xlabel="Frame")
    panes[0].set(ylabel="Frame time, ms", ylim=(0, None))
    figure.legend(*panes[0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(path, dpi=90)
