# Times one call as bench/measure.py does, and prints the seconds and its result as JSON.
arguments <- commandArgs(trailingOnly = TRUE)
numbers <- as.numeric(arguments[2:5])
X <- matrix(readBin(arguments[1], "double", numbers[1] * numbers[2]), numbers[1])
now <- function() as.numeric(Sys.time())
setTimeLimit(elapsed = 35, transient = FALSE)

eval(parse(text = arguments[6]))
run <- eval(parse(text = paste("function()", arguments[7])))
rounds <- c()
repeats <- 1
deadline <- now() + numbers[3]
while (length(rounds) < 4 || now() < deadline) {
  start <- now()
  for (i in seq_len(repeats)) fit <- suppressWarnings(run())
  spent <- now() - start
  if (spent < 1e-3) repeats <- 4 * repeats else rounds <- c(rounds, spent / repeats)
  if (spent > numbers[4]) break
}
result <- c(eval(parse(text = arguments[8])), seconds = median(rounds))
cat("\n", jsonlite::toJSON(result, digits = NA, auto_unbox = TRUE), "\n", sep = "")
