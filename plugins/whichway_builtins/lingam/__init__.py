"""The pairwise LiNGAM statistics."""
