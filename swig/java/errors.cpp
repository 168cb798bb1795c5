#include "java/errors.h"

#include <exception>
#include <new>
#include <string_view>

#include "java/arrays.h"
#include "java/jvm.h"
#include "torchlink/error.h"

namespace torchlink::jni {
namespace {

// ThrowNew takes modified UTF-8, which would mangle emoji, so Java makes the exception.
void raise(JNIEnv* env, bool declaresIo, ErrorKind kind, std::string_view message) {
  jobject error =
      env->CallStaticObjectMethod(ids().errors, ids().createError, static_cast<jint>(kind),
                                  toJava(env, message), static_cast<jboolean>(declaresIo));
  if (env->ExceptionCheck() == JNI_FALSE) {
    env->Throw(static_cast<jthrowable>(error));
  }
}

void translate(JNIEnv* env, bool declaresIo) {
  try {
    throw;
  } catch (const Error& error) {
    raise(env, declaresIo, error.kind(), error.message());
  } catch (const std::bad_alloc&) {
    raise(env, declaresIo, ErrorKind::OutOfMemory, "out of native memory");
  } catch (const std::exception& error) {
    raise(env, declaresIo, ErrorKind::Model, error.what());
  } catch (...) {
    raise(env, declaresIo, ErrorKind::Model, "native code threw an exception of an unknown type");
  }
}

}  // namespace

void raise(JNIEnv* env, bool declaresIo) noexcept {
  if (env->ExceptionCheck() == JNI_TRUE) {
    return;
  }
  try {
    translate(env, declaresIo);
  } catch (...) {  // NOLINT(bugprone-empty-catch): the JVM's OutOfMemoryError is pending instead.
  }
}

}  // namespace torchlink::jni
