# Writes rq.json, which test_quantile.py holds the fits to. Run it here with Rscript.
suppressMessages({library(quantreg); library(jsonlite)})
data(engel)
boston <- transform(MASS::Boston, chas = factor(chas), w = 1 + rad / 10)
expanded <- boston[rep(seq_len(nrow(boston)), boston$rad), ]
levels <- c(0.1, 0.5, 0.9)

describe <- function(fit) {
  tables <- lapply(summary(fit, se = "nid"), coef)
  list(
    estimates = unlist(lapply(tables, function(own) unname(own[, 1]))),
    errors = unlist(lapply(tables, function(own) unname(own[, 2]))),
    p_values = unlist(lapply(tables, function(own) unname(own[, 4])))
  )
}
write_json(list(
  engel = describe(rq(foodexp ~ income, levels, engel)),
  logged = describe(rq(log(foodexp) ~ log(income), levels, engel)),
  boston = describe(rq(medv ~ lstat + rm + crim + chas, levels, boston)),
  weighted = describe(rq(medv ~ lstat + rm + crim, levels, boston, weights = w)),
  frequency = describe(rq(medv ~ lstat + rm + crim, levels, expanded))
), "rq.json", digits = 12)
