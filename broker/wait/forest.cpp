#include "ecos/broker/wait/forest.hpp"

#include <xgboost/c_api.h>

#include <cmath>
#include <limits>
#include <memory>

namespace ecos::broker {
namespace {

using XgboostHandle = std::unique_ptr<void, int (*)(void*)>;

Result<> xgboost_status(int status) {
  if (status != 0) return fail("XGBoost cannot learn the waits: {}", XGBGetLastError());
  return {};
}

Result<XgboostHandle> xgboost_matrix(std::span<const ForestExample> examples) {
  const std::size_t columns = examples.front().features.size();
  std::vector<float> cells;
  cells.reserve(examples.size() * columns);
  for (const ForestExample& each : examples) cells.insert(cells.end(), each.features.begin(), each.features.end());
  DMatrixHandle matrix = nullptr;
  ECOS_TRY(xgboost_status(XGDMatrixCreateFromMat_omp(cells.data(), examples.size(), columns,
                                                     std::numeric_limits<float>::quiet_NaN(), &matrix, 1)));
  return XgboostHandle(matrix, XGDMatrixFree);
}

Result<XgboostHandle> xgboost_booster(DMatrixHandle matrix, int seed) {
  BoosterHandle created = nullptr;
  ECOS_TRY(xgboost_status(XGBoosterCreate(&matrix, 1, &created)));
  XgboostHandle booster(created, XGBoosterFree);
  const std::initializer_list<std::pair<const char*, std::string>> settings = {
      {"nthread", "1"},   {"verbosity", "0"},  {"tree_method", "hist"},       {"max_bin", "32"},
      {"max_depth", "6"}, {"eta", "0.2"},      {"min_child_weight", "20"},    {"colsample_bytree", "0.5"},
      {"lambda", "20"},   {"base_score", "0"}, {"seed", std::to_string(seed)}};
  for (const auto& [name, value] : settings) ECOS_TRY(xgboost_status(XGBoosterSetParam(created, name, value.c_str())));
  return booster;
}

/// One step of reweighted least squares on an absolute error whose corner is rounded over `softness`.
Result<> boost_towards_median(BoosterHandle booster, DMatrixHandle matrix, std::span<const ForestExample> examples,
                              double softness) {
  bst_ulong count = 0;
  const float* predicted = nullptr;
  ECOS_TRY(xgboost_status(XGBoosterPredict(booster, matrix, 1, 0, 1, &count, &predicted)));
  std::vector<float> slopes(count);
  std::vector<float> curvatures(count);
  for (std::size_t i = 0; i < count; ++i) {
    const double error = predicted[i] - examples[i].target;
    if (examples[i].at_least && error > 0) continue;
    const double curvature = examples[i].weight / std::sqrt(error * error + softness * softness);
    slopes[i] = static_cast<float>(error * curvature);
    curvatures[i] = static_cast<float>(curvature);
  }
  return xgboost_status(XGBoosterBoostOneIter(booster, matrix, slopes.data(), curvatures.data(), count));
}

}  // namespace

Result<Forest> Forest::grow(std::span<const ForestExample> examples, int seed) {
  constexpr int rounds = 50;
  const XgboostHandle matrix = ECOS_TRY(xgboost_matrix(examples));
  const XgboostHandle booster = ECOS_TRY(xgboost_booster(matrix.get(), seed));
  for (int round = 0; round < rounds; ++round) {
    // A soft corner moves fast at first, and a sharp one settles on the median.
    const double softness = 0.5 * std::pow(0.1, static_cast<double>(round) / rounds);
    ECOS_TRY(boost_towards_median(booster.get(), matrix.get(), examples, softness));
  }
  bst_ulong size = 0;
  const char* model = nullptr;
  ECOS_TRY(xgboost_status(XGBoosterSaveModelToBuffer(booster.get(), R"({"format": "json"})", &size, &model)));
  return from_model({model, size});
}

}  // namespace ecos::broker
