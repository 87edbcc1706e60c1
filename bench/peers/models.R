# Rscript models.R TASK FILE: runs one peer and prints the numbers to compare.
arguments <- commandArgs(TRUE)
file <- arguments[2]
# Loading data.table takes longer than read.csv needs for a small file.
small <- file.size(file) < 2e5
cores <- parallel::detectCores()
d <- if (small) read.csv(file) else data.table::fread(file, nThread = cores, data.table = FALSE)
numbers <- grep("^x", names(d), value = TRUE)
line <- reformulate(numbers, "y")

slope <- function(fit) coef(fit)[["x1"]]

feols <- function(formula, ...) fixest::feols(formula, d, nthreads = cores, ...)

slope_and_error <- function(fit) c(slope(fit), fixest::se(fit)[["x1"]])

penalised <- function(ratio) {
  set.seed(0)
  coef(glmnet::cv.glmnet(as.matrix(d[numbers]), d$y, alpha = ratio), s = "lambda.min")["x1", 1]
}

diagnose <- function() {
  fit <- lm(line, d)
  print(list(
    lmtest::resettest(fit), lmtest::bptest(fit), lmtest::bgtest(fit), car::vif(fit), car::outlierTest(fit),
    shapiro.test(head(resid(fit), 5000)), max(abs(dfbetas(fit)))
  ))
  png("diagnose%d.png")
  plot(fit)
  dev.off()
  c(slope(fit), max(cooks.distance(fit)))
}

answer <- switch(arguments[1],
  ols = coef(summary(lm(line, d)))["x1", 1],
  targets = coef(lm(cbind(y, x10) ~ ., d))["x1", "y"],
  fixest = {
    factors <- paste(grep("^g", names(d), value = TRUE), collapse = " + ")
    slope(feols(as.formula(paste(deparse1(line), "|", factors))))
  },
  hc1 = slope_and_error(feols(line, vcov = "hetero")),
  cluster = slope_and_error(feols(line, cluster = ~g200)),
  step = slope(step(lm(line, d), direction = "both", trace = 0)),
  ridge = penalised(0),
  elasticnet = penalised(0.5),
  lasso = penalised(1),
  logistic = slope(glm(line, binomial, d)),
  poisson = slope(glm(line, poisson, d)),
  softmax = coef(nnet::multinom(line, d, trace = FALSE, reltol = 1e-12))[1, "x1"],
  median = slope(quantreg::rq(line, data = d, method = if (small) "br" else "pfn")),
  huber = slope(MASS::rlm(line, d)),
  theil_sen = median(outer(d$y, d$y, "-") / outer(d$x1, d$x1, "-"), na.rm = TRUE),
  diagnose = diagnose()
)
cat("answer", format(answer, digits = 15), "\n")
