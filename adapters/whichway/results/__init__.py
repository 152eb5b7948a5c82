"""What a scan found, in memory and in a result folder."""
