// The whole library, except the optional covary/eigen.hpp.
#pragma once

#include "covary/cca.hpp"
#include "covary/error.hpp"
#include "covary/factor_analysis.hpp"
#include "covary/kmeans.hpp"
#include "covary/lda.hpp"
#include "covary/model_file.hpp"
#include "covary/moments.hpp"
#include "covary/parallel_analysis.hpp"
#include "covary/pca.hpp"
#include "covary/principal_curve.hpp"
#include "covary/probabilistic_pca.hpp"
#include "covary/rotation.hpp"
#include "covary/runtime.hpp"
