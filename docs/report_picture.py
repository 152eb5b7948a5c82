"""Draws docs/report.png from the demo's results.

Usage: whichway demo FOLDER && python docs/report_picture.py FOLDER/results
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import whichway as ww
from whichway.present.report.figures import drawing
from whichway.present.wording import call_text

PHENOTYPE = "dbp"
GENES = ("TREND1", "USHAPE1", "DRIVER1")

result = ww.open_results(sys.argv[1])
sites = result.table("directions").query("phenotype == @PHENOTYPE")
target = Path(__file__).with_name("report.png")
with drawing(dpi=180):
    figure = Figure((8.4, 4.4), layout="constrained")
    panels = figure.subplot_mosaic([["genome"] * 3, GENES], height_ratios=(4, 5))
    ww.plots.manhattan(result, PHENOTYPE, ax=panels["genome"])
    for gene in GENES:
        best = sites[sites["genes"] == gene].iloc[0]
        ww.plots.site(result, best["site"], PHENOTYPE, ax=panels[gene])
        title = f"{gene}\ndirection: {call_text(best['call'], PHENOTYPE)}"
        panels[gene].set_title(title, loc="left", size="medium")
    figure.savefig(target)
Image.open(target).convert("RGB").quantize(256).save(target, optimize=True)
