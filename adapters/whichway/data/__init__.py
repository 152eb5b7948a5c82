"""What every layer shares: the matrix contract, site ids, loci and gene links."""
