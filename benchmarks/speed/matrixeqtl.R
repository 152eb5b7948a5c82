# Times MatrixEQTL's linear model, keeping every p-value. Prints the best of the repeats, in seconds.
#   matrixeqtl.R VALUES SITES SAMPLES_CSV REPEATS   (VALUES holds raw doubles, site after site)
suppressMessages(library(MatrixEQTL))
arguments <- commandArgs(trailingOnly = TRUE)
samples <- read.csv(arguments[3])
sites <- as.integer(arguments[2])
values <- matrix(readBin(arguments[1], "double", sites * nrow(samples)), sites, byrow = TRUE)
rownames(values) <- seq_len(sites)

sliced <- function(rows, size = 1000) {
  data <- SlicedData$new()
  data$CreateFromMatrix(rows)
  data$ResliceCombined(size)
  data
}
phenotype <- sliced(t(samples["y0"]))
covariates <- sliced(t(samples[grep("^c", names(samples))]))

# Slicing is left out of the time, and the slice's size is the one that suits it best.
seconds <- sapply(c(500, 2000), function(size) {
  methylation <- suppressMessages(sliced(values, size))
  replicate(as.integer(arguments[4]), system.time(suppressMessages(capture.output(
    Matrix_eQTL_engine(phenotype, methylation, covariates, output_file_name = NULL,
                       pvOutputThreshold = 1, useModel = modelLINEAR, verbose = FALSE)
  )))[["elapsed"]])
})
cat(min(seconds))
