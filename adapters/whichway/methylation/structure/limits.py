"""Every threshold of the samples' structure, with its reason.

benchmarks/confounding_sweeps.py shows what happens on each side of them.
"""

# How much there must be, and how much is worth the time.

FEWEST_SITES = 300
"""A smaller matrix is a panel, in which one unlabelled gene could pass for a broad pattern."""
FEWEST_LOCI = 100
"""With fewer independent sites, a factor or the likeness of two samples is mostly chance."""
LOCUS_BASES = 10_000
"""Neighbouring sites rise and fall together over a few thousand bases."""
PILOT_SITES = 2_000
"""Enough to measure one sample's noise within 2%."""
LARGEST_EXACT = 1_500
"""Beyond this many samples, an exact decomposition takes longer than the scan."""
MOST_VIEWS = 8
"""Each set of samples and covariates takes a decomposition; more than this share one."""
LINK_CELLS = 16_000_000
"""Of the matrix in which all pairs are compared, so that time grows only as the samples do."""
BLOCK_CELLS = 250_000
"""Work is done in pieces that stay in the processor's cache."""
STEPS = 15
"""Of a rotation or a robust fit; more change nothing that matters."""

# What a study can afford.

SAMPLES_PER_FACTOR = 10
"""Each factor, like each of the phenotype's curves, takes a degree of freedom."""
MOST_FACTORS = 64
"""A site with gaps takes time with the square of their number."""
FREEDOMS_PER_COLUMN = 4
"""What is added to a model unasked may take a quarter of the freedom that is left."""
MOST_CURVES = 8
"""So many cosines follow even a step in the phenotype, to 95% of its variance."""

# Patterns.

EDGE_MARGIN = 4.0
"""Pure noise passes the Marchenko–Pastur edge by this many Tracy–Widom units once in 5,000."""
WEAKEST = 0.2
"""A pattern that adds less to the variance along it cannot move λ much."""
NARROW = 0.15
"""Up to this share of the sites, a pattern is a signature. Cell mix and batches move more."""
ALL_BUT = 0.85
"""Cell mix explains up to half of a disease in blood; one pattern explains 95% of age in brain."""
MOSTLY = 0.5
"""The share of a phenotype, a pattern or the hits from which the rest is the lesser part."""
FOLLOWS = 0.1
"""The share of a variance from which one thing is said to follow another."""
SAME_Z = 0.15
"""Two models whose z-scores typically differ by less give the same findings."""
FEW = 0.05
"""Up to this share, unusual or related samples are exceptions; more are a population."""

# Each sample's noise.

LEAST_FREEDOM = 0.25
"""A sample that the model fits nearly by itself tells little about its own noise."""
QUIETEST = 0.3
"""No sample or site is taken to have less of the usual noise, or copies would outweigh the rest."""
PRIOR_FREEDOM = 8
"""In a small study a site's own variance is mostly chance, so it borrows from the others."""
EXTREME = 4.0
"""A sample with this many times the usual variance at most sites can make a hit of each."""
EVERYWHERE = 0.65
"""The share of a rise in spread that even the quietest sites show, if it is noise in all."""

# Groups.

FEWEST_GROUPS = 3
"""Two groups leave no freedom for a variance between them."""
MANY_BATCHES = 10
"""Fewer cannot show how batches vary, and so get a mean each, not a random effect."""
BATCH_SHARE = 0.65
"""Past this share of the phenotype, a random effect leans on differences between batches."""
MOST_BATCHES = 200
"""A mean for each of more would slow the scan many times over."""
SMALL_GROUP = 6
"""Larger groups cost power, so they count only if their samples prove alike."""
ALIKE = 0.05
"""Groups that widen the variance of a mean by less cannot move λ much."""
NESTED = 0.8
"""A share of a variance, or of a grouping's pairs or samples, that is nearly all."""
LARGEST_GROWTH = 3
"""Joining families and people enlarges groups a little; crossed columns chain everyone."""

# Relatives in the matrix.

FALSE_LINKS = 1e-4
"""The chance of linking any two strangers in a study."""
WEAKEST_LINK = 0.05
"""A smaller correlation between two samples inflates no test."""
STRONG_LINK = 0.25
"""Real strangers are now and then alike beyond chance, but not as much as siblings."""
LEAST_DENSITY = 0.4
"""The share of a family's pairs that are linked; a chain of acquaintances has fewer."""
FEWEST_CLUSTERS = 6
"""Fewer clusters are more likely the arms of an experiment than people."""
