# Writes data.csv (seeded, synthetic) and results.json (what pROC computes on it).
# Run in this folder: Rscript freeze.R
suppressMessages({library(pROC); library(jsonlite)})
set.seed(1)

make <- function(case, n, shift, digits) {
  y <- rbinom(n, 1, 0.35)
  s <- rnorm(n, shift * y)
  t <- 0.7 * s + rnorm(n)
  data.frame(case, g = rbinom(n, 1, 0.4), y, s = round(s, digits), t = round(t, digits))
}
data <- rbind(make("continuous", 150, 1, 6), make("graded", 200, 1.2, 0), make("small", 30, 2.2, 3))
write.csv(data, "data.csv", row.names = FALSE, quote = FALSE)

curve <- function(rows, score) roc(rows$y, rows[[score]], levels = c(0, 1), direction = "<")
results <- lapply(unname(split(data, data$case)), function(rows) {
  own <- curve(rows, "s")
  paired <- roc.test(own, curve(rows, "t"), method = "delong", paired = TRUE)
  unpaired <- suppressWarnings(roc.test(
    curve(rows[rows$g == 0, ], "s"), curve(rows[rows$g == 1, ], "s"), paired = FALSE))
  partial <- function(focus, correct) as.numeric(auc(
    own, partial.auc = c(1, 0.8), partial.auc.focus = focus, partial.auc.correct = correct))
  list(
    case = rows$case[1],
    source = paste("pROC", packageVersion("pROC")),
    interval = as.numeric(ci.auc(own, conf.level = 0.9)),
    variance = var(own),
    paired = as.numeric(c(paired$statistic, paired$p.value, paired$conf.int)),
    unpaired = as.numeric(c(unpaired$statistic, unpaired$p.value)),
    partial = c(partial("sp", FALSE), partial("sp", TRUE), partial("se", FALSE), partial("se", TRUE))
  )
})
write_json(results, "results.json", auto_unbox = TRUE, digits = NA, pretty = TRUE)
