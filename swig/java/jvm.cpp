#include "java/jvm.h"

#include <jvmti.h>

#ifdef _WIN32
#include <windows.h>
#endif

#include "java/buffers.h"
#include "java/errors.h"
#include "java/handles.h"
#include "torchlink/runtime.h"

namespace torchlink::jni {
namespace {

struct Loaded {
  Ids ids{};
  jvmtiEnv* exitWatch = nullptr;
};

Loaded& loaded() noexcept {
  static Loaded state;
  return state;
}

Ids lookUp(JNIEnv* env) {
  jclass errors = made(env->FindClass("dev/torchlink/Errors"));
  jclass stream = made(env->FindClass("java/io/InputStream"));
  jclass region = made(env->FindClass("dev/torchlink/Region"));
  return {
      .errors = static_cast<jclass>(made(env->NewWeakGlobalRef(errors))),
      .createError = made(env->GetStaticMethodID(errors, "create", "(I[BZ)Ljava/lang/Throwable;")),
      .readStream = made(env->GetMethodID(stream, "read", "([BII)I")),
      .regionBuffer = made(env->GetFieldID(region, "base", "Ljava/lang/Object;")),
      .regionOffset = made(env->GetFieldID(region, "offset", "J")),
      .regionSize = made(env->GetFieldID(region, "size", "J")),
      .regionReadOnly = made(env->GetFieldID(region, "readOnly", "Z")),
  };
}

// A shutdown hook would pin our class loader, and would miss Runtime.halt.
jvmtiEnv* watchExit(JavaVM* vm) {
  void* found = nullptr;
  if (vm->GetEnv(&found, JVMTI_VERSION_1_0) != JNI_OK) {
    return nullptr;
  }
  auto* tools = static_cast<jvmtiEnv*>(found);
  jvmtiEventCallbacks callbacks{};
  callbacks.VMDeath = [](jvmtiEnv*, JNIEnv*) { expectExit(); };
  tools->SetEventCallbacks(&callbacks, sizeof callbacks);
  tools->SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, nullptr);
  return tools;
}

// The deleter of a wrapped buffer is in this library. Linux's linker does this with -z nodelete,
// and macOS never unloads a library that has thread-local variables.
void stayMapped() noexcept {
#ifdef _WIN32
  HMODULE self = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                     reinterpret_cast<LPCWSTR>(&loaded()), &self);
#endif
}

JNIEnv* envOf(JavaVM* vm) noexcept {
  void* env = nullptr;
  vm->GetEnv(&env, JNI_VERSION_1_8);
  return static_cast<JNIEnv*>(env);
}

}  // namespace

const Ids& ids() noexcept { return loaded().ids; }

extern "C" JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM* vm, void* /*reserved*/) {
  try {
    loaded().ids = lookUp(envOf(vm));
  } catch (const Pending&) {
    return JNI_ERR;
  }
  loaded().exitWatch = watchExit(vm);
  stayMapped();
  return JNI_VERSION_1_8;
}

extern "C" JNIEXPORT void JNICALL JNI_OnUnload(JavaVM* vm, void* /*reserved*/) {
  JNIEnv* env = envOf(vm);
  releaseAll(env);
  deleteDroppedReferences(env);
  env->DeleteWeakGlobalRef(ids().errors);
  if (loaded().exitWatch != nullptr) {
    loaded().exitWatch->DisposeEnvironment();
  }
}

}  // namespace torchlink::jni
