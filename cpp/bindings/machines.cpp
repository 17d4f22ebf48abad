#include "classifier.hpp"
#include "covary/linear_svc.hpp"
#include "covary/network.hpp"
#include "covary/svc.hpp"

namespace covary::bindings {
namespace {

SvcOptions svc_options(const Settings& read) {
  SvcOptions options;
  read("name", options.kernel.name);
  read("gamma", options.kernel.gamma);
  read("coef0", options.kernel.coef0);
  read("degree", options.kernel.degree);
  read("c", options.c);
  read("class_weights", options.class_weights);
  read("balanced", options.balanced);
  read("probability", options.probability);
  read("costs", options.costs);
  read("break_ties", options.break_ties);
  read("tol", options.tol);
  read("max_iter", options.max_iter);
  read("shrinking", options.shrinking);
  read("cache_megabytes", options.cache_megabytes);
  read("seed", options.seed);
  return options;
}

LinearSvcOptions linear_svc_options(const Settings& read) {
  LinearSvcOptions options;
  read("c", options.c);
  read("squared_hinge", options.squared_hinge);
  read("fit_intercept", options.fit_intercept);
  read("intercept_scaling", options.intercept_scaling);
  read("class_weights", options.class_weights);
  read("balanced", options.balanced);
  read("tol", options.tol);
  read("max_iter", options.max_iter);
  return options;
}

NetworkOptions network_options(const Settings& read) {
  NetworkOptions options;
  read("hidden_sizes", options.hidden_sizes);
  read("activation", options.activation);
  read("solver", options.solver);
  read("alpha", options.alpha);
  read("dropout", options.dropout);
  read("class_weights", options.class_weights);
  read("balanced", options.balanced);
  read("costs", options.costs);
  read("batch_size", options.batch_size);
  read("shuffle", options.shuffle);
  read("learning_rate", options.learning_rate);
  read("schedule", options.schedule);
  read("power_t", options.power_t);
  read("momentum", options.momentum);
  read("nesterov", options.nesterov);
  read("beta_1", options.beta_1);
  read("beta_2", options.beta_2);
  read("epsilon", options.epsilon);
  read("max_iter", options.max_iter);
  read("tol", options.tol);
  read("patience", options.patience);
  read("validation_fraction", options.validation_fraction);
  read("seed", options.seed);
  return options;
}

}  // namespace

void register_machines(py::module_& module) {
  classifier_class<Svc>(module, "Svc")
      .derived("dual_coef", &Svc::dual_coef)
      .derived("intercept", &Svc::intercept)
      .derived("coef", &Svc::coef)
      .scorer("pair_decisions", &Svc::pair_decisions, &Svc::n_pairs)
      .scorer("decision_function", &Svc::decision_function, n_decisions);
  def_fit<Svc>(module, "fit_svc", svc_options, afresh(fit_svc));

  classifier_class<LinearSvc>(module, "LinearSvc")
      .derived("intercept", &LinearSvc::intercept)
      .scorer("decision_function", &LinearSvc::decision_function, n_decisions);
  def_fit<LinearSvc>(module, "fit_linear_svc", linear_svc_options, afresh(fit_linear_svc));

  classifier_class<Network>(module, "Network")
      .derived("plain_parameters", &Network::plain_parameters);
  def_fit<Network>(
      module, "fit_network", network_options,
      [](const Network* start, const auto&... rest) { return fit_network(rest..., start); });
  def_fit<Network>(module, "partial_fit_network", network_options,
                   [](const Network* earlier, const auto&... rest) {
                     return partial_fit_network(earlier ? *earlier : Network(), rest...);
                   });
}

}  // namespace covary::bindings
