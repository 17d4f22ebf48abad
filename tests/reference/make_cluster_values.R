# Writes cluster_values.json: R's answers for mixtures and medoids. Run from the project's root
# (needs mclust, cluster and jsonlite):  Rscript tests/reference/make_cluster_values.R
library(mclust)
cells <- as.matrix(read.csv("python/covary/datasets/data/breast_cancer.csv.gz")[, c(1, 2, 5, 8)])
cells <- sweep(cells, 2, c(1, 1, 100, 100), "*")
groups <- unmap(1 + (cells[, 1] > 12) + (cells[, 1] > 16))
models <- c("EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVE", "VVE", "EEV", "VEV",
            "EVV", "VVV")
control <- emControl(tol = c(1e-13, 1e-13), itmax = c(1e5, 1e5))
one_model <- function(name) {
  step <- mstep(cells, name, groups, control = control)$parameters
  list(covariances = as.vector(step$variance$sigma),
       parameters = nMclustParams(name, ncol(cells), 3),
       log_likelihood = me(cells, name, groups, control = control)$loglik)
}
medoids <- cluster::pam(cells, 4, metric = "manhattan")

values <- list(
  cluster_versions = paste(R.version.string, "with mclust", packageVersion("mclust")),
  mclust = sapply(models, one_model, simplify = FALSE),
  mclust_best_bic = -Mclust(cells, verbose = FALSE)$bic,
  pam = list(medoids = sort(medoids$id.med) - 1, mean = unname(medoids$objective["swap"]),
             silhouette = medoids$silinfo$avg.width)
)
jsonlite::write_json(values, "tests/reference/cluster_values.json", digits = I(12),
                     auto_unbox = TRUE, pretty = TRUE)
