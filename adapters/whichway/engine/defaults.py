"""The built-in plugins that serve where a user names none. No other file here names any."""

STATISTIC = "spectral"
SMALL_STUDY_STATISTIC = {"name": "moderated", "guarded": True}
INTERACTION_STATISTIC = "robust"
VISITS_STATISTIC = "trajectory"
TIME_TO_EVENT_STATISTIC = "cox_ranks"

# These screen the sites, and give `effect`, `se` and `p_linear`.
EFFECTS = "linear"
TIME_TO_EVENT_EFFECTS = "cox"
# Asked for by name, these leave those columns exactly as their namesakes in R give them.
EXACT = (EFFECTS, TIME_TO_EVENT_EFFECTS, "moderated")
# Guards `p_linear` where `STATISTIC` suits the design. Elsewhere, the design's own default does.
TREND_STATISTIC = "rank_trend"

COMBINER = "cauchy"

TEST = "permutation"
FORMULA = "analytic"
INTERVAL = "bootstrap"
CROSS_FITTED_INTERVAL = "split"
# Fewer resamples than for one pair, as a hundred sites would otherwise take longer than the scan.
SCAN_INTERVAL = {"name": INTERVAL, "resamples": 200}

DIRECTION_STATISTICS = ("t_kernel", "t_skew", "t_tanh", "t_entropy", "location_scale", "dmi_delta")
EVIDENCE = ("noise_shape", "instruments_x", "instruments_y", "summary_statistics")
