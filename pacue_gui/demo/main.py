"""`pacue demo`."""

from pacue_gui.cli.output import print_table
from pacue_gui.demo.comparison import ALONE, HEADINGS, HZ, OFF, ON, Comparison
from pacue_gui.demo.rig import Rig


def run_demo(window: bool, seconds: float) -> None:
    print("Preparing an animation and a background job…", flush=True)
    with Rig() as rig:
        comparison = Comparison(rig)
        print(f"Measuring {HZ} frames a second on {comparison.device}.\n", flush=True)
        if window:
            from pacue_gui.demo.window import show

            outcomes = show(comparison, seconds)
        else:
            outcomes = [comparison.run(phase, seconds) for phase in (ALONE, OFF, ON)]
    if outcomes:
        print_table(HEADINGS, (outcome.cells() for outcome in outcomes))
