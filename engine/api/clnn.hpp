#pragma once

// All of libclnn's C++ interface. docs/library.md is its manual.

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif

#include "engine/base/error.h"
#include "engine/device/cl/facts.h"
#include "engine/device/cl/sharing.h"
#include "engine/device/gles/sharing.h"
#include "engine/graph/value.h"
#include "engine/onnx/import.h"
#include "engine/runtime/network.h"
#include "engine/runtime/pixel_formats.h"
#include "engine/runtime/port_transfer.h"
#include "engine/runtime/preprocessor.h"
#include "engine/tasks/vision_model.h"
