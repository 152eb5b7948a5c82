"""What every room shares: the matrix contract, site ids, loci and gene links."""
