#pragma once

// As much of Windows' pyconfig.h as Python's other headers need, since no package for Linux has it.
#define MS_WINDOWS
#define MS_WIN32
#define MS_WIN64
#define NT_THREADS
#define WITH_THREAD
#define Py_ENABLE_SHARED
#define HAVE_DECLSPEC_DLL
#define HAVE_ERRNO_H
#define HAVE_SSIZE_T 1
#define HAVE_STDDEF_H
#define HAVE_SYS_TYPES_H
#define SIZEOF_INT 4
#define SIZEOF_LONG 4
#define SIZEOF_LONG_LONG 8
#define SIZEOF_SIZE_T 8
#define SIZEOF_VOID_P 8
#define SIZEOF_WCHAR_T 2
