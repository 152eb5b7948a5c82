"""The information statistics in their own words."""

from whichway_core import About

OBRIEN = (
    "O'Brien TA, Kashinath K, Cavanaugh NR, Collins WD, O'Brien JP (2016). A fast and objective "
    "multidimensional kernel density estimation method: fastKDE. Computational Statistics & Data "
    "Analysis 101, 148–160."
)
COLUMNS = {
    "mi": "The mutual information (MI), in nats.",
    "h_x": "The entropy of x, the site.",
    "h_y": "The entropy of y, the phenotype.",
    "h_xy": "Their joint entropy.",
    "h_x_given_y": "The entropy of x that is left once y is known.",
    "h_y_given_x": "The entropy of y that is left once x is known.",
    "er_xy": "The entropy ratio ER(x|y). Above a half, x is the better predictor.",
    "er_yx": "1 − ER(x|y).",
    "dmi_xy": "MI · ER(x|y).",
    "dmi_yx": "MI · ER(y|x).",
    "delta": "DMI(x|y) − DMI(y|x).",
}

MI = About(
    "How much the two variables tell about each other, in any shape. It is 0 for unrelated ones.",
    "mutual information, from a self-consistent Fourier density estimate",
    (OBRIEN,),
    COLUMNS,
)
DMI = About(
    "The share of the mutual information that falls to x, the site, as a predictor.",
    "directed mutual information (DMI), which is mutual information weighted by an entropy ratio, "
    "from a self-consistent Fourier density estimate",
    (OBRIEN,),
    COLUMNS,
)
DELTA = About(
    "Positive means that x, the site, is the better predictor. This is predictive asymmetry, not "
    "causation, and it never enters a call.",
    "the difference between the two directions in directed mutual information (a measure of "
    "predictive asymmetry that makes no causal claim, on the {scale} scale)",
    (OBRIEN,),
    COLUMNS,
)
