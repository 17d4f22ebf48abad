# Writes values.json, the answers from R that the tests compare with. Run from the project's root:
#   Rscript tests/reference/make_values.R        (needs the packages MASS and jsonlite)
library(MASS)

read_data <- function(name) read.csv(sprintf("python/covary/datasets/data/%s.csv.gz", name))
landsat <- read_data("landsat")
train <- as.matrix(landsat[1:4435, 1:36])
test <- as.matrix(landsat[4436:6435, 1:36])
cover <- factor(landsat[, 37], c("red soil", "cotton crop", "grey soil", "damp grey soil",
                                 "vegetation stubble", "very damp grey soil"))
cancer <- read_data("breast_cancer")
cells <- as.matrix(cancer[, 1:30])
diagnosis <- factor(cancer[, 31], c("malignant", "benign"))

pca <- function(rows, scale) {
  fit <- prcomp(rows, scale. = scale)
  list(sdev = fit$sdev, rotation = t(fit$rotation[, 1:3]), scores = fit$x[1:5, 1:3])
}

lloyd <- kmeans(train, train[c(1, 500, 1500, 2500, 3500, 4400), ], 300, algorithm = "Lloyd")

discriminant <- function(prior) {
  fit <- lda(train, cover[1:4435], prior = prior)
  found <- predict(fit, test)
  list(prior = prior, scaling = t(fit$scaling), trace = fit$svd^2 / sum(fit$svd^2),
       errors = sum(found$class != cover[4436:6435]), posterior = found$posterior[1:5, ])
}
left_out <- lda(cells, diagnosis, CV = TRUE)

values <- list(
  versions = paste(R.version.string, "with MASS", packageVersion("MASS")),
  pca_landsat = pca(train, FALSE),
  pca_cancer = pca(cells, FALSE),
  pca_cancer_scaled = pca(cells, TRUE),
  lloyd_landsat = lloyd[c("size", "withinss", "betweenss", "totss", "iter")],
  lda_landsat = discriminant(as.vector(prop.table(table(cover[1:4435])))),
  lda_landsat_priors = discriminant(c(0.4, 0.2, 0.1, 0.1, 0.1, 0.1)),
  lda_cancer_left_out = list(errors = sum(left_out$class != diagnosis),
                             malignant = left_out$posterior[1:60, 1])
)
jsonlite::write_json(values, "tests/reference/values.json", digits = NA, auto_unbox = TRUE,
                     pretty = TRUE)
