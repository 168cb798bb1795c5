// Numbers and enums. An optional parameter is a plain one, which a shorter overload leaves out.

%crossing("jlong", "long", "long", std::int64_t)
%typemap(javain) std::int64_t "$javainput"
%typemap(in) std::int64_t "$1 = $input;"
%typemap(out) std::int64_t "$result = $1;"
%feature("novaluewrapper") std::int64_t;
%returning($jnicall, bool, int, double, std::int64_t)

%crossing("jint", "int", "int", std::optional<int>)
%typemap(javain) std::optional<int> "$javainput"
%typemap(in) std::optional<int> "$1 = static_cast<int>($input);"

// An enum crosses as its ordinal: the facade's enums give no values of their own.
%include <enums.swg>
%rename("%(uppercase)s", %$isenumitem) "";
%rename("%(regex:/^([A-Z][a-z0-9]+)([A-Z][a-z0-9]+)$/\\U\\1_\\2/)s", regextarget=1, %$isenumitem)
    "^[A-Z][a-z0-9]+[A-Z][a-z0-9]+$";
%rename(CHANNELS_LAST_3D) torchlink::MemoryFormat::ChannelsLast3d;

%typemap(javabody) enum SWIGTYPE %{
  static final $javaclassname[] ALL = values();
%}
%typemap(javain) enum SWIGTYPE %{Errors.nonNull($javainput, "$javainput").ordinal()%}
%returning($javaclassname.ALL[$jnicall], enum SWIGTYPE)

%typemap(javacode) torchlink::DType %{
  /** Returns the number of bytes in one element. */
  public int itemSize() {
    return Binding.itemSize(ordinal());
  }
%}
%inline %{
static int itemSize(int dtype) { return tl::info(static_cast<tl::DType>(dtype)).size; }
%}

%crossing("jint", "int", "DType", std::optional<torchlink::DType>)
%typemap(jstype) std::optional<torchlink::DType> torchlink::Slot::dtype "Optional<DType>"
%typemap(javain) std::optional<torchlink::DType> %{Errors.nonNull($javainput, "$javainput").ordinal()%}
%typemap(in) std::optional<torchlink::DType> "$1 = static_cast<tl::DType>($input);"
%typemap(out) std::optional<torchlink::DType> {
  const std::optional<tl::DType> dtype = $1;
  $result = dtype ? static_cast<jint>(*dtype) : -1;
}
%returning(Optional.of($jnicall).filter(i -> i >= 0).map(i -> DType.ALL[i]),
           std::optional<torchlink::DType>)
