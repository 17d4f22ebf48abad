// The whole library, except the optional covary/eigen.hpp.
#pragma once

#include "covary/error.hpp"
#include "covary/kmeans.hpp"
#include "covary/lda.hpp"
#include "covary/model_file.hpp"
#include "covary/moments.hpp"
#include "covary/pca.hpp"
#include "covary/runtime.hpp"
