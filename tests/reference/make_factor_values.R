# Writes factor_values.json: R's answers for factor analysis, rotations, CCA and principal curves.
# Run from the project's root (needs psych, GPArotation, princurve and jsonlite):
#   Rscript tests/reference/make_factor_values.R
library(psych)
library(GPArotation)

read_data <- function(name) read.csv(sprintf("python/covary/datasets/data/%s.csv.gz", name))
train <- as.matrix(read_data("landsat")[1:4435, 1:36])
cells <- as.matrix(read_data("breast_cancer")[, 1:30])

# Ratings from 1 to 5 of 12 items, from three correlated factors. 8% are left blank.
set.seed(1)
pattern <- kronecker(diag(3), c(0.8, -0.7, 0.6, 0.5)) + runif(36, -0.15, 0.15)
implied <- pattern %*% (0.7 * diag(3) + 0.3) %*% t(pattern)
diag(implied) <- 1
latent <- MASS::mvrnorm(400, runif(12, -0.4, 0.4), implied)
answers <- matrix(findInterval(latent, c(-1.2, -0.4, 0.3, 1.1)) + 1, 400)
answers[runif(4800) < 0.08] <- NA
complete <- na.omit(answers)

plain <- function(x) unname(unclass(x)[, , drop = FALSE])
tight <- list(opt = list(factr = 1, pgtol = 1e-10, maxit = 1000), rotate = list(eps = 1e-14))

likelihood <- function(rows, count) {
  fit <- function(rotation, scores) {
    factanal(rows, count, rotation = rotation, scores = scores, control = tight)
  }
  turned <- fit("varimax", "regression")
  list(uniquenesses = unname(turned$uniquenesses), chi_square = unname(turned$STATISTIC),
       df = turned$dof, p_value = unname(turned$PVAL),
       loadings = plain(factanal(rows, count, rotation = "none", control = tight)$loadings),
       varimax = plain(turned$loadings), regression = plain(turned$scores[1:5, ]),
       bartlett = plain(fit("varimax", "Bartlett")$scores[1:5, ]))
}

by_psych <- function(method, ...) {
  fit <- fa(complete, 3, fm = method, rotate = "oblimin", ...)
  list(uniquenesses = unname(fit$uniquenesses), loadings = plain(fit$loadings),
       phi = plain(fit$Phi), variances = unname(fit$Vaccounted[1, ]), chi_square = fit$STATISTIC,
       rmsea = unname(fit$RMSEA[1]), tli = fit$TLI, bic = fit$BIC, rmsr = fit$rms)
}

given <- plain(factanal(complete, 3, rotation = "none", control = tight)$loadings)
turn <- function(rotation, ...) plain(rotation(given, eps = 1e-7, maxit = 1e5, ...)$loadings)

canonical <- cancor(cells[, 1:4], cells[, 25:30])
wilks <- anova(lm(cells[, 1:4] ~ cells[, 25:30]), test = "Wilks")[2, ]
curve <- princurve::principal_curve(scale(cells[, c(1, 4, 8)]), maxit = 200, thresh = 1e-7)

values <- list(
  factor_versions = paste(R.version.string, "with psych", packageVersion("psych"), "GPArotation",
                          packageVersion("GPArotation"), "princurve", packageVersion("princurve")),
  answers = apply(ifelse(is.na(answers), 0, answers), 2, paste, collapse = ""),
  factanal_answers = likelihood(complete, 3),
  factanal_landsat = likelihood(train, 3),
  psych_ml = by_psych("ml"),
  psych_minres = by_psych("minres"),
  psych_pa = by_psych("pa", min.err = 1e-10, max.iter = 1000),
  kmo = list(all = KMO(complete)$MSA, each = unname(KMO(complete)$MSAi)),
  sphericity = cortest.bartlett(cor(complete), nrow(complete)),
  pairwise = cor(answers, use = "pairwise")[1:3, ],
  polychoric = plain(polychoric(answers, correct = 0, smooth = FALSE)$rho[1:3, ]),
  rotations = list(given = given, varimax = plain(varimax(given, eps = 1e-14)$loadings),
                   promax = plain(promax(varimax(given, eps = 1e-14)$loadings)$loadings),
                   quartimax = turn(quartimax), oblimin = turn(oblimin), geomin = turn(geominQ),
                   oblimin_options = turn(oblimin, gam = -0.5, normalize = TRUE)),
  cancor = list(correlations = canonical$cor, x = plain(canonical$xcoef),
                y = plain(canonical$ycoef[, 1:4]), wilks = unname(unlist(wilks[2:6]))),
  princurve = list(distance = curve$dist / nrow(cells), lambda = unname(curve$lambda[1:40]))
)
jsonlite::write_json(values, "tests/reference/factor_values.json", digits = I(10),
                     auto_unbox = TRUE, pretty = TRUE)
