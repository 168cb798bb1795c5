// Elements in arrays and NIO buffers. Region.java says where they are, whatever holds them.

%ignore torchlink::Tensor::of;
%ignore torchlink::Tensor::copyTo;
%ignore torchlink::Tensor::countAs;
%ignore torchlink::Tensor::asMemory;
%ignore torchlink::Tensor::asDenseMemory;
%ignore torchlink::Tensor::index;
%ignore torchlink::Tensor::indexPut;

%crossing("jobject", "Region", "Buffer", torchlink::SharedMemory)
%feature("novaluewrapper") torchlink::SharedMemory;
%typemap(javain) torchlink::SharedMemory "Region.shared($javainput, dtype)"
%typemap(in) torchlink::SharedMemory { GUARDED($1 = tl::jni::share(jenv, $input)) }

%javamethodmodifiers torchlink::Tensor::copyIn "";
%javamethodmodifiers torchlink::Tensor::copyOut "";
%javamethodmodifiers torchlink::Tensor::toArray "private";
%javamethodmodifiers torchlink::Tensor::toBuffer "private";

// The methods that copy from and to a TYPE, whose elements are WHAT.
%define %elements(TYPE, WHAT...)
%proxycode %{
  /** Copies row-major WHAT into a new tensor. One size may be -1; no sizes give rank 0. */
  public static Tensor of(TYPE data, long... shape) {
    return of(data, MemoryFormat.CONTIGUOUS, shape);
  }

  /** Copies WHAT, laid out in the given format, into a new tensor of that format. */
  public static Tensor of(TYPE data, MemoryFormat format, long... shape) {
    return Region.of(Errors.nonNull(data, "data")).copyIn(format, shape);
  }

  /**
   * Copies the elements, in logical row-major order, to the start of the destination, as WHAT.
   * Its type must hold every value of this dtype exactly; a complex element fills two real ones.
   */
  public void copyTo(TYPE destination) {
    Region.of(Errors.nonNull(destination, "destination")).copyOut(this);
  }
%}
%enddef

// The same for the bytes of any dtype, in ORDER.
%define %rawElements(TYPE, ORDER...)
%proxycode %{
  /** Copies the bytes of row-major elements of any dtype, in ORDER, into a new tensor. */
  public static Tensor of(TYPE data, DType dtype, long... shape) {
    return of(data, dtype, MemoryFormat.CONTIGUOUS, shape);
  }

  /** Copies the bytes of elements laid out in the given format, in ORDER, into a new tensor. */
  public static Tensor of(TYPE data, DType dtype, MemoryFormat format, long... shape) {
    return Region.of(Errors.nonNull(data, "data")).as(dtype).copyIn(format, shape);
  }

  /** Copies the elements, in logical row-major order, as the bytes of a dtype in ORDER. */
  public void copyTo(TYPE destination, DType dtype) {
    Region.of(Errors.nonNull(destination, "destination")).as(dtype).copyOut(this);
  }
%}
%enddef

%define %arrayOut(TYPE, METHOD, DTYPE)
%proxycode %{
  /**
   * Returns a copy of the elements in logical row-major order. A TYPE must hold every value of
   * this dtype exactly; a complex element fills two.
   */
  public TYPE[] METHOD() {
    return (TYPE[]) toArray(DType.DTYPE);
  }
%}
%enddef

%extend torchlink::Tensor {
  static Tensor copyIn(JNIEnv* env, jobject base, bool direct, DType arrayType, std::int64_t offset,
                       std::int64_t size, DType dtype, bool swapped, MemoryFormat format,
                       const Shape& shape) {
    const tl::jni::Region source{base, direct, arrayType, offset, size, dtype, swapped};
    return tl::jni::copyIn(env, source, format, shape);
  }
  void copyOut(JNIEnv* env, jobject base, bool direct, DType arrayType, std::int64_t offset,
               std::int64_t size, DType dtype, bool swapped) const {
    tl::jni::copyOut(env, *$self, {base, direct, arrayType, offset, size, dtype, swapped});
  }
  jobject toArray(JNIEnv* env, DType dtype) const { return tl::jni::toArray(env, *$self, dtype); }
  jobject toBuffer(JNIEnv* env, jlongArray handle) const {
    return tl::jni::toBuffer(env, *$self, handle);
  }

  %elements(boolean[], bool elements)
  %elements(byte[], int8 elements)
  %elements(short[], int16 elements)
  %elements(int[], int32 elements)
  %elements(long[], int64 elements)
  %elements(float[], float32 elements)
  %elements(double[], float64 elements)
  %elements(Buffer, elements between position and limit)
  %rawElements(byte[], native order)
  %rawElements(ByteBuffer, the order of the buffer)
  %arrayOut(boolean, toBooleanArray, BOOL)
  %arrayOut(short, toShortArray, INT16)
  %arrayOut(int, toIntArray, INT32)
  %arrayOut(long, toLongArray, INT64)
  %arrayOut(float, toFloatArray, FLOAT32)
  %arrayOut(double, toDoubleArray, FLOAT64)

%proxycode %{
  /**
   * Shares the row-major elements of a direct buffer in native order, from position to limit, with
   * no copy, and keeps the buffer alive. A read-only buffer is never written. Memory that you free
   * by hand, as from Netty, Arrow or an arena, must outlive the tensor and all its views.
   */
  public static Tensor wrap(Buffer memory, long... shape) {
    return wrap(memory, MemoryFormat.CONTIGUOUS, shape);
  }

  /** Shares a direct buffer that is laid out in the given format, with no copy. */
  public static Tensor wrap(Buffer memory, MemoryFormat format, long... shape) {
    return wrap(memory, Region.of(Errors.nonNull(memory, "memory")).dtype(), format, shape);
  }

  /**
   * Shares the memory of a tensor that is dense in its {@link #memoryFormat()}, in native byte
   * order; read-only if the tensor is. The memory stays valid for as long as the buffer or any
   * slice or view of it is reachable, whether or not the tensor is closed.
   */
  public ByteBuffer asByteBuffer() {
    boolean readOnly = isReadOnly();
    long[] handle = new long[1];
    ByteBuffer buffer = (ByteBuffer) toBuffer(handle);
    Claim.stake(buffer, handle[0]); // The slices and views of a direct buffer refer to it.
    return (readOnly ? buffer.asReadOnlyBuffer() : buffer).order(java.nio.ByteOrder.nativeOrder());
  }
%}
}
