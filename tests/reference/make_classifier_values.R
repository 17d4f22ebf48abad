# Writes classifier_values.json: R's answers for QDA and for trees. Run from the project's root
# (needs MASS, rpart and jsonlite):  Rscript tests/reference/make_classifier_values.R
table <- read.csv("python/covary/datasets/data/breast_cancer.csv.gz")
cells <- table[, 1:6]
classes <- factor(table[, ncol(table)], c("malignant", "benign"))
shown <- seq(1, nrow(cells), 40)

mixed <- data.frame(size = cells[, 1], band = factor(round(cells[, 2]) %% 7),
                    grade = factor(round(cells[, 5] * 100)))
costs <- matrix(c(0, 1, 4, 0), 2)
control <- rpart::rpart.control(maxdepth = 3, minsplit = 2, minbucket = 1, cp = -1, xval = 0)
fit <- rpart::rpart(classes ~ ., mixed, parms = list(prior = c(0.3, 0.7), loss = costs),
                    control = control)

values <- list(
  classifier_versions = paste(R.version.string, "with rpart", packageVersion("rpart")),
  qda = unname(predict(MASS::qda(cells, classes, prior = c(0.3, 0.7)))$posterior[shown, 1]),
  qda_left_out = unname(MASS::qda(cells, classes, CV = TRUE)$posterior[shown, 1]),
  rpart = list(leaves = paste(letters[fit$where], collapse = ""),
               choices = paste(as.integer(predict(fit, type = "class")) - 1, collapse = ""))
)
jsonlite::write_json(values, "tests/reference/classifier_values.json", digits = I(12),
                     auto_unbox = TRUE, pretty = TRUE)
