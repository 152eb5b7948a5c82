"""What each plot shows, as plain data. The report draws it as SVG, `ww.plots` with matplotlib."""
