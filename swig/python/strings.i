// Text is true UTF-8 with a length, and a path is whatever os.fspath takes.

%takes(std::string_view, py::toText)
%takes_reference(torchlink::Path, py::toPath)

%gives(std::string)
%gives(std::vector<std::string>)
