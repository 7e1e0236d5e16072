# Writes glmnet.json: Rscript glmnet.R
library(glmnet)
path <- function(x, y, ...) {
  fit <- glmnet(as.matrix(x), y, nlambda = 12, lambda.min.ratio = 1e-3, thresh = 1e-20, maxit = 1e7, ...)
  list(alphas = fit$lambda, coefficients = t(as.matrix(coef(fit))))
}
glmnet.control(fdev = 0)
paths <- list(
  Boston = path(MASS::Boston[-14], MASS::Boston$medv),
  Pima.tr = path(MASS::Pima.tr[-8], MASS::Pima.tr$type, family = "binomial", alpha = 0.5)
)
jsonlite::write_json(paths, "glmnet.json", digits = 10)
