#pragma once

// All of libclnn's C++ interface. docs/library.md is its manual.

#include "clnn/error.hpp"
#include "clnn/model.hpp"
#include "clnn/onnx.hpp"
#include "clnn/program.hpp"
#include "clnn/prompts.hpp"
#include "clnn/sharing.hpp"
#include "clnn/vision_model.hpp"
