#pragma once

// Reads what ValueWriter.java made of plain Java objects. Walking them from here would take
// several crossings for each item.

#include <jni.h>

#include <vector>

#include "torchlink/tensor.h"
#include "torchlink/value.h"

namespace torchlink::jni {

Value toValue(JNIEnv* env, jbyteArray written);
std::vector<Value> toValues(JNIEnv* env, jbyteArray written);
std::vector<Tensor> toTensors(JNIEnv* env, jlongArray handles);

}  // namespace torchlink::jni
