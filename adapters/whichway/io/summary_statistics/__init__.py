"""Summary statistics of mQTL studies and GWAS, of which only the wanted rows are kept.

layouts   which column is which, for each program and consortium
text      tables and GWAS VCFs, streamed
besd      SMR's binary format
rows      what is asked of a file, and the table that comes back
opening   a study's files, with what is known of them, and the cache
"""

from whichway.io.summary_statistics.opening import SummaryFiles, holds_summaries, summary_files
from whichway.io.summary_statistics.rows import Selection

__all__ = ["Selection", "SummaryFiles", "holds_summaries", "summary_files"]
