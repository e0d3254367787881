#include "tools/clnn/npy.h"

#include <algorithm>
#include <regex>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "tools/clnn/model_inputs.h"

namespace clnn::tool {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
// In the order of DataType.
constexpr std::string_view kTypeCodes[] = {"<f4", "<f2", "<f8", "|i1", "|u1", "<i2",
                                           "<u2", "<i4", "<u4", "<i8", "<u8", "|b1"};

std::string header_field(const std::string& header, const char* pattern) {
  std::smatch match;
  require(std::regex_search(header, match, std::regex(pattern)), "its header is damaged");
  return match[1];
}

HostTensor parse(const std::string& file) {
  require(file.starts_with(kMagic) && file.size() >= 12,
          "it is not a .npy file; write it with numpy.save");
  const size_t header_start = file[6] == 1 ? 10 : 12;
  const size_t header_size = static_cast<uint8_t>(file[8]) + 256 * static_cast<uint8_t>(file[9]);
  require(header_start + header_size <= file.size(), "it is truncated");
  const std::string header = file.substr(header_start, header_size);
  const std::string code = header_field(header, "'descr': *'([^']{0,32})'");
  const auto* known = std::find(std::begin(kTypeCodes), std::end(kTypeCodes), code);
  require(known != std::end(kTypeCodes), "its type {} is not supported; save it as float32", code);

  const Shape shape = parse_extents(header_field(header, R"('shape': *\(([^)]{0,256})\))"));
  Packing packing{static_cast<DataType>(known - std::begin(kTypeCodes))};
  const auto data = std::as_bytes(std::span(file)).subspan(header_start + header_size);
  require(data.size() >= element_count(shape) * size_of(packing.type), "it is truncated");
  const bool fortran = header_field(header, R"('fortran_order': *(\w))") == "T";
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    packing.strides.push_back(fortran ? element_count(shape, 0, axis)
                                      : element_count(shape, axis + 1, shape.size()));
  }
  return HostTensor::unpack(shape, packing, data);
}

}  // namespace

HostTensor read_npy(const std::filesystem::path& path) {
  return with_context(fmt::format("cannot read {}", path.string()),
                      [&] { return parse(read_file(path)); });
}

void write_npy(const std::filesystem::path& path, const HostTensor& tensor, DataType type) {
  std::string extents;
  for (const int64_t extent : tensor.shape()) extents += fmt::format("{}, ", extent);
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}",
                                   kTypeCodes[static_cast<int>(type)], extents);
  header.resize(round_up(std::ssize(header) + 11, 64) - 11, ' ');
  header += '\n';
  std::string file(kMagic);
  file += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  file += header;
  const std::vector<std::byte> bytes = tensor.to_bytes(type);
  file.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  with_context(fmt::format("cannot write {}", path.string()), [&] { write_file(path, file); });
}

}  // namespace clnn::tool
