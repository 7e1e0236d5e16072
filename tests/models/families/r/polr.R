# Writes polr.json, which test_ordinal.py holds the fits to. Run it here with Rscript.
suppressMessages({library(MASS); library(sandwich); library(jsonlite)})
invisible(Sys.setlocale("LC_COLLATE", "C"))

for (name in c("Infl", "Type", "Cont")) housing[[name]] <- factor(as.character(housing[[name]]))
expanded <- housing[rep(seq_len(nrow(housing)), housing$Freq), ]
expanded$Block <- expanded$Freq %% 11
cars <- transform(Cars93, AirBags = ordered(AirBags, c("None", "Driver only", "Driver & Passenger")))

# polr's Hessian is by differences, so their steps are shortened along with its tolerance.
fit <- function(formula, table, parameters) {
  control <- list(reltol = 1e-16, maxit = 10000, ndeps = rep(1e-6, parameters))
  first <- do.call(polr, list(formula, table, control = control))
  do.call(polr, list(formula, table, start = c(coef(first), first$zeta), Hess = TRUE, control = control))
}
describe <- function(fit, covariance = vcov(fit)) list(
  estimates = as.list(c(coef(fit), fit$zeta)), errors = as.list(sqrt(diag(covariance))),
  deviance = deviance(fit), aic = AIC(fit), first = as.list(fitted(fit)[1, ])
)
satisfaction <- fit(Sat ~ Infl + Type + Cont, expanded, 8)

write_json(list(
  housing = describe(satisfaction),
  robust = describe(satisfaction, sandwich(satisfaction)),
  clustered = describe(satisfaction, vcovCL(satisfaction, expanded$Block)),
  cars = describe(fit(AirBags ~ log(Price) + EngineSize, cars, 4))
), "polr.json", auto_unbox = TRUE, digits = 12)
