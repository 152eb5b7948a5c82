"""The fits that the linear family of statistics shares. Importing its files loads numba."""
