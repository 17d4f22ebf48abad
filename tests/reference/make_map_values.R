# Writes map_values.json: R's answers for Gower's distance and for scaling. Run from the project's
# root (needs cluster, vegan and jsonlite):  Rscript tests/reference/make_map_values.R
cells <- read.csv("python/covary/datasets/data/breast_cancer.csv.gz")[1:40, 1:6]
blocks <- dist(scale(cells), "manhattan")

mixed <- data.frame(size = c(1.5, NA, 4, 9, 2), colour = factor(c("red", "blue", NA, "red", "green")),
                    grade = ordered(c("low", "high", "mid", NA, "low"), c("low", "mid", "high")),
                    member = factor(c(TRUE, FALSE, FALSE, TRUE, TRUE)))
classical <- function(add) {
  fit <- cmdscale(blocks, 3, eig = TRUE, add = add)
  list(points = unname(fit$points), eigenvalues = fit$eig, constant = fit$ac, fit = fit$GOF)
}
ordinal <- function(weak) {
  vegan::monoMDS(round(blocks), cmdscale(round(blocks)), weakties = weak, maxit = 5000, smin = 1e-9,
                 sfgrmin = 1e-12, sratmax = 1 - 1e-12)$stress
}

values <- list(
  map_versions = paste(R.version.string, "with vegan", packageVersion("vegan")),
  daisy = as.vector(cluster::daisy(mixed)),
  cmdscale = classical(FALSE),
  cmdscale_added = classical(TRUE),
  monomds = list(primary = ordinal(TRUE), secondary = ordinal(FALSE)),
  sammon = MASS::sammon(blocks, niter = 5000, tol = 1e-12, trace = FALSE)$stress
)
jsonlite::write_json(values, "tests/reference/map_values.json", digits = I(12), auto_unbox = TRUE,
                     pretty = TRUE)
