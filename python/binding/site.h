#pragma once

#include "python/binding/conversions.h"

namespace clnn::python {

// Site files, for the cluster, and the search index.
void define_site(py::module_& module);

}  // namespace clnn::python
