# Prints the seconds that pROC takes, then its result. Arguments: job, folder of raw columns, rows.
suppressMessages(library(pROC))
arguments <- commandArgs(trailingOnly = TRUE)
column <- function(name) readBin(file.path(arguments[2], name), "double", as.numeric(arguments[3]))
y <- column("y"); s <- column("s"); t <- column("t")
curve <- function(score) roc(y, score, levels = c(0, 1), direction = "<", quiet = TRUE)
elapsed <- system.time(
  result <- if (arguments[1] == "summary") ci.auc(curve(s))[1] else roc.test(curve(s), curve(t))$statistic
)[["elapsed"]]
cat(sprintf("%.17g", c(elapsed, result)))
