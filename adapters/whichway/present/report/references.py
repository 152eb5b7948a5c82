"""The works that a methods paragraph can cite."""

REFERENCES = {
    "au": "Au SK, Beck JL (2001). Estimation of small failure probabilities in high dimensions by "
    "subset simulation. Probabilistic Engineering Mechanics 16, 263–277.",
    "bach": "Bach FR, Jordan MI (2002). Kernel independent component analysis. Journal of Machine "
    "Learning Research 3, 1–48.",
    "besag": "Besag J, Clifford P (1991). Sequential Monte Carlo p-values. Biometrika 78, 301–304.",
    "bh": "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and "
    "powerful approach to multiple testing. Journal of the Royal Statistical Society B 57, "
    "289–300.",
    "by": "Benjamini Y, Yekutieli D (2001). The control of the false discovery rate in multiple "
    "testing under dependency. Annals of Statistics 29, 1165–1188.",
    "clopper": "Clopper CJ, Pearson ES (1934). The use of confidence or fiducial limits "
    "illustrated in the case of the binomial. Biometrika 26, 404–413.",
    "devlin": "Devlin B, Roeder K (1999). Genomic control for association studies. Biometrics 55, "
    "997–1004.",
    "freedman": "Freedman D, Lane D (1983). A nonstochastic interpretation of reported "
    "significance levels. Journal of Business & Economic Statistics 1, 292–298.",
    "holm": "Holm S (1979). A simple sequentially rejective multiple test procedure. Scandinavian "
    "Journal of Statistics 6, 65–70.",
    "hoyer": "Hoyer PO, Janzing D, Mooij JM, Peters J, Schölkopf B (2009). Nonlinear causal "
    "discovery with additive noise models. Advances in Neural Information Processing Systems 21, "
    "689–696.",
    "hyvarinen": "Hyvärinen A, Smith SM (2013). Pairwise likelihood ratios for estimation of "
    "non-Gaussian structural equation models. Journal of Machine Learning Research 14, 111–152.",
    "immer": "Immer A, Schultheiss C, Vogt JE, Schölkopf B, Bühlmann P, Marx A (2023). On the "
    "identifiability and estimation of causal location-scale noise models. Proceedings of Machine "
    "Learning Research 202, 14316–14332.",
    "liu": "Liu Y, Xie J (2020). Cauchy combination test: a powerful test with analytic p-value "
    "calculation under arbitrary dependency structures. Journal of the American Statistical "
    "Association 115, 393–402.",
    "obrien": "O'Brien TA, Kashinath K, Cavanaugh NR, Collins WD, O'Brien JP (2016). A fast and "
    "objective multidimensional kernel density estimation method: fastKDE. Computational "
    "Statistics & Data Analysis 101, 148–160.",
    "shimizu": "Shimizu S, Inazumi T, Sogawa Y, Hyvärinen A, Kawahara Y, Washio T, Hoyer PO, "
    "Bollen K (2011). DirectLiNGAM: a direct method for learning a linear non-Gaussian structural "
    "equation model. Journal of Machine Learning Research 12, 1225–1248.",
    "simes": "Simes RJ (1986). An improved Bonferroni procedure for multiple tests of "
    "significance. Biometrika 73, 751–754.",
}


class Citations:
    """Numbers works in the order in which they are first cited."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def __call__(self, *keys: str) -> str:
        numbers = sorted(self._numbers.setdefault(key, len(self._numbers) + 1) for key in keys)
        return f"\N{NO-BREAK SPACE}[{', '.join(map(str, numbers))}]" if keys else ""

    @property
    def references(self) -> list[str]:
        return [REFERENCES[key] for key in self._numbers]
