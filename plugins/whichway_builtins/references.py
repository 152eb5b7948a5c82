"""Works that several plugins cite. One spelling each keeps a list of references free of repeats."""

HYVARINEN = (
    "Hyvärinen A, Smith SM (2013). Pairwise likelihood ratios for estimation of non-Gaussian "
    "structural equation models. Journal of Machine Learning Research 14, 111–152."
)
IMMER = (
    "Immer A, Schultheiss C, Vogt JE, Schölkopf B, Bühlmann P, Marx A (2023). On the "
    "identifiability and estimation of causal location-scale noise models. Proceedings of Machine "
    "Learning Research 202, 14316–14332."
)
