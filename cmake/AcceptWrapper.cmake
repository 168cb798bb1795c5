# Puts `wrapper`.new in place, unless SWIG met a type that has no typemap and made an opaque class
# for it in the folder `proxies`.

file(GLOB opaque "${proxies}/SWIGTYPE_*")
if(opaque)
  message(FATAL_ERROR "These types of the facade have no typemap: ${opaque}")
endif()
file(RENAME "${wrapper}.new" "${wrapper}")
