#include "serve/comparison.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <map>
#include <sstream>

#include "core/access.h"
#include "core/aten.h"
#include "core/containers.h"
#include "core/numbers.h"
#include "core/text.h"
#include "core/threads.h"

namespace torchlink {

struct Comparison::Data {
  struct Distance {
    double largest = 0;
    double relative = 0;
    double cosine = 1;
  };

  const Distance& of(std::string_view output) const {
    const auto found = distances.find(output);
    if (found == distances.end()) {
      fail(ErrorKind::MissingKey, "there is no output ", quote(output), " in this comparison");
    }
    return found->second;
  }

  std::vector<std::string> names;
  std::map<std::string, Distance, std::less<>> distances;
};

namespace {

using Distance = Comparison::Data::Distance;

constexpr Distance unlike{INFINITY, INFINITY, 0};

at::Tensor asDoubles(const at::Tensor& tensor) {
  return (tensor.is_complex() ? at::view_as_real(tensor) : tensor).cpu().to(at::kDouble).flatten();
}

Distance distanceOf(const at::Tensor& result, const at::Tensor& reference) {
  if (result.sizes() != reference.sizes() || result.is_complex() != reference.is_complex()) {
    return unlike;
  }
  at::Tensor a = asDoubles(result);
  at::Tensor b = asDoubles(reference);
  const at::Tensor finite = a.isfinite() & b.isfinite();
  if (!(finite | a.isclose(b, 0, 0, /*equal_nan=*/true)).all().item<bool>()) {
    return unlike;
  }
  a = a.where(finite, 0);
  b = b.where(finite, 0);
  if (a.equal(b)) {
    return {};
  }
  const auto largest = (a - b).abs().max().item<double>();
  // In a shorter row, the cosine would swing with the sign of a number near zero.
  const bool byRow = result.dim() > 1 && a.numel() / result.size(0) >= 8;
  a = a.view({byRow ? result.size(0) : 1, -1});
  b = b.view_as(a);
  const at::Tensor cosines = ((a * b).sum(1) / a.norm(2, 1) / b.norm(2, 1)).nan_to_num(0, 0, 0);
  return {largest, largest / b.abs().max().item<double>(),
          cosines.masked_fill(a.eq(b).all(1), 1).min().clamp(-1, 1).item<double>()};
}

Distance distanceOf(const Value& result, const Value& reference) {
  const auto tensorOf = [](const Value& value) {
    return value.kind() == ValueKind::Tensor ? toAten(value.toTensor())
           : isNumber(value)                 ? toAten(Tensor::from(value, DType::Float64))
                                             : at::Tensor();
  };
  const at::Tensor a = tensorOf(result);
  const at::Tensor b = tensorOf(reference);
  if (!a.defined() || !b.defined()) {
    return result.toString() == reference.toString() ? Distance() : unlike;
  }
  return guarded("compare", ErrorKind::Model, {.work = a.numel()},
                 [&] { return distanceOf(a, b); });
}

void measure(const Value& result, const Value& reference, const std::string& name,
             Comparison::Data& data) {
  if (!isContainer(result) && !isContainer(reference)) {
    // A key may spell another output's path.
    std::string unique = name;
    const Distance distance = distanceOf(result, reference);
    while (!data.distances.emplace(unique, distance).second) {
      unique += '\'';
    }
    data.names.push_back(unique);
    return;
  }
  if (!isContainer(result) || !isContainer(reference) || result.size() != reference.size()) {
    const auto outline = [](const Value& value) {
      return c10::str(nameOf(value.kind()),
                      isContainer(value) ? c10::str(" of ", value.size()) : "");
    };
    fail(ErrorKind::InvalidArgument, "compare: ", name, " is a ", outline(result),
         ", but the reference's is a ", outline(reference));
  }
  // A traced model gives a tuple where its export gives names, so those are matched by position.
  for (std::size_t i = 0; i < result.items().size(); ++i) {
    const Value key = hasKeys(result) ? result.keys()[i] : Value(static_cast<std::int64_t>(i));
    const bool isName = key.kind() == ValueKind::String;
    const Value other = !hasKeys(result) || !hasKeys(reference) ? reference.items()[i]
                        : isName                                ? reference.get(key.toText())
                                                                : reference.get(key.toLong());
    measure(result.items()[i], other,
            name + (isName ? "." + key.toText() : "[" + key.toString() + "]"), data);
  }
}

}  // namespace

Comparison compareResults(const Value& result, const Value& reference) {
  Comparison::Data data;
  measure(result, reference, "output", data);
  return detail::Access::make<Comparison>(std::move(data));
}

std::vector<std::string> Comparison::outputs() const { return data_->names; }

double Comparison::largestError(std::string_view output) const { return data_->of(output).largest; }

double Comparison::relativeError(std::string_view output) const {
  return data_->of(output).relative;
}

double Comparison::cosine(std::string_view output) const { return data_->of(output).cosine; }

std::string Comparison::toString() const {
  std::ostringstream out;
  out << "largest error   relative     cosine  output";
  for (const std::string& name : data_->names) {
    const auto [largest, relative, cosine] = data_->of(name);
    out << '\n'
        << std::scientific << std::setprecision(2) << std::setw(13) << largest << std::setw(11)
        << relative << std::fixed << std::setprecision(6) << std::setw(11) << cosine << "  "
        << printable(name);
  }
  return out.str();
}

}  // namespace torchlink
