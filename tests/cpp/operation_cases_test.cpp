// Runs the shared .operation cases.

#include <gtest/gtest.h>

#include <concepts>
#include <map>

#include "support/cases.h"
#include "support/samples.h"

namespace torchlink::test {
namespace {

template <class T, class... Types>
concept OneOf = (std::same_as<T, Types> || ...);

/// A case's argument, which becomes whatever type a parameter has.
struct Argument {
  const Value& value;

  template <OneOf<Value, Tensor, Shape, std::vector<Tensor>, DType, MemoryFormat, std::string_view,
                  bool, int, std::int64_t, double>
                T>
  operator T() const {  // NOLINT(*-explicit-*)
    if constexpr (OneOf<T, Value>) {
      return value;
    } else if constexpr (OneOf<T, Tensor>) {
      return value.toTensor();
    } else if constexpr (OneOf<T, DType>) {
      return dtypeNamed(value.toText());
    } else if constexpr (OneOf<T, MemoryFormat>) {
      return memoryFormatNamed(value.toText());
    } else if constexpr (OneOf<T, std::string_view>) {
      return value.toText();
    } else if constexpr (OneOf<T, bool>) {
      return value.toBool();
    } else if constexpr (OneOf<T, double>) {
      return value.toDouble();
    } else if constexpr (std::integral<T>) {
      return static_cast<T>(value.toLong());
    } else {
      T list;
      for (const Value& item : value.items()) {
        const typename T::value_type element = Argument{item};
        list.push_back(element);
      }
      return list;
    }
  }
};

using Operation = std::function<Value(std::span<const Value>)>;

/// Calls a function with as many arguments as a case gives.
template <class Function, class... Given>
Value spread(const Function& function, std::span<const Value> rest, const Given&... given) {
  if constexpr (std::invocable<Function, Given...>) {
    if (rest.empty()) {
      return function(given...);
    }
  }
  if constexpr (sizeof...(Given) < 5) {
    if (!rest.empty()) {
      return spread(function, rest.subspan(1), given..., Argument{rest[0]});
    }
  }
  throw std::logic_error("the operation does not take this many arguments");
}

template <class Function>
Operation operation(Function function) {
  return [=](std::span<const Value> arguments) { return spread(function, arguments); };
}

#define STATIC(name) \
  {#name, operation([](auto... a) -> decltype(Tensor::name(a...)) { return Tensor::name(a...); })}
#define METHOD(name)                                                                \
  {#name, operation([](Argument self, auto... a) -> decltype(Tensor().name(a...)) { \
     return self.value.toTensor().name(a...);                                       \
   })}

const std::map<std::string, Operation> operations{
    STATIC(undefined), STATIC(zeros),      STATIC(ones),        STATIC(full),      STATIC(arange),
    STATIC(randn),     STATIC(cat),        STATIC(stack),       STATIC(where),     METHOD(to),
    METHOD(toDevice),  METHOD(contiguous), METHOD(copy),        METHOD(reshape),   METHOD(flatten),
    METHOD(permute),   METHOD(transpose),  METHOD(squeeze),     METHOD(unsqueeze), METHOD(expand),
    METHOD(select),    METHOD(slice),      METHOD(indexSelect), METHOD(flip),      METHOD(pad),
    METHOD(resize),    METHOD(add),        METHOD(sub),         METHOD(rsub),      METHOD(mul),
    METHOD(div),       METHOD(rdiv),       METHOD(pow),         METHOD(rpow),      METHOD(neg),
    METHOD(abs),       METHOD(sqrt),       METHOD(exp),         METHOD(log),       METHOD(sigmoid),
    METHOD(round),     METHOD(clamp),      METHOD(eq),          METHOD(ne),        METHOD(lt),
    METHOD(le),        METHOD(gt),         METHOD(ge),          METHOD(matmul),    METHOD(sum),
    METHOD(mean),      METHOD(max),        METHOD(min),         METHOD(argmax),    METHOD(topk),
    METHOD(softmax),   METHOD(normalize),  METHOD(allclose)};

void runOperation(const Path& path) {
  const Value record = readCase(path);
  expectOutcome(record, record.get("tolerance").toDouble(), [&] {
    return operations.at(record.get("op").toText())(record.get("args").items());
  });
  // The cases' writer shares no code with ours, and the operation must have changed no argument.
  EXPECT_TRUE(record.toByteArray() == readFile(path));
}

const std::size_t registered = registerCases(".operation", runOperation);

TEST(Cases, IncludeOperations) { EXPECT_GT(registered, 0U) << "in " << casesFolder(); }

/// Returns an argument, or another of its kind. Sizes are small, or too large for any machine.
Value varied(const Value& value, Samples& samples) {
  const std::vector<Value> extremes{INT64_MIN, INT64_MAX, std::int64_t{1} << 55,
                                    -(std::int64_t{1} << 62)};
  if (value.kind() == ValueKind::List) {
    std::vector<Value> items;
    for (const Value& item : value.items()) {
      items.push_back(varied(item, samples));
    }
    return Value::list(items);
  }
  if (value.kind() == ValueKind::Tensor && value.toTensor().isDefined()) {
    const DType dtype = dtypes()[samples.below(dtypes().size())].dtype;
    const std::vector<Value> choices{value, value.toTensor().to(dtype), samples.tensor().tensor};
    return choices[samples.below(choices.size())];
  }
  if (value.kind() == ValueKind::Int && samples.below(2) == 0) {
    return samples.below(4) == 0 ? extremes[samples.below(4)] : Value(samples.below(9) - 3);
  }
  return value;
}

TEST(Operations, GiveAReadableResultOrAnErrorForAnyArguments) {
  std::set<Path> paths;
  for (const auto& file : std::filesystem::directory_iterator(casesFolder() / "operations")) {
    if (file.path().extension() == ".operation") {
      paths.insert(file.path());
    }
  }
  Samples samples(6);
  int results = 0;
  for (const Path& path : paths) {
    const Value record = readCase(path);
    const std::string name = record.get("op").toText();
    for (int round = 0; round < 12; ++round) {
      const Value arguments = varied(record.get("args"), samples);
      try {
        const Value result = operations.at(name)(arguments.items());
        EXPECT_FALSE(result.toString().empty());
        ++results;
      } catch (const Error& error) {
        EXPECT_EQ(std::string_view(error.what()).find("INTERNAL ASSERT"), std::string_view::npos)
            << error.what() << "\n"
            << arguments.toString();
      }
    }
  }
  EXPECT_GT(results, 1000);
}

}  // namespace
}  // namespace torchlink::test
