# Prints the seconds of one additive fit to a CSV file, given its path, its target and a family.
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[1], colClasses = "numeric")
formula <- reformulate(sprintf("s(%s)", grep("^x", names(rows), value = TRUE)), arguments[2])
suppressPackageStartupMessages(library(mgcv))
cat(system.time(bam(formula, family = arguments[3], data = rows, discrete = TRUE, nthreads = 2))[["elapsed"]])
