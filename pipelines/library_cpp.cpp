// Builds a topology in C++ with an operator of its own, and runs two networks of one program.
//
//   c++ -std=c++20 library_cpp.cpp $(pkg-config --cflags --libs clnn) -o library_cpp

#include <clnn/clnn.hpp>
#include <iostream>

namespace {

// Rounds down to a multiple of `size`.
const clnn::ApplicationKernel kPosterise{.name = "posterise",
                                         .source = R"(KERNEL {
      FOR_EACH_ITEM(sample, i) store_y(y_at(sample, i), floor(load_x(x_at(sample, i)) / size) * size);
    })",
                                         .inputs = {{"x"}},
                                         .attributes = {{"size"}},
                                         .operation = "Posterise"};

clnn::Topology make_topology() {
  clnn::Topology topology;
  const clnn::Value pixels(topology, topology.add_input("pixels", {1, 4}));
  topology.name_next_nodes("brighten");
  const clnn::Value bright = pixels * 2.0 + 1.0;
  topology.name_next_nodes("posterise");
  const clnn::op::Custom posterise{
      .type = "Posterise", .shape = bright.shape(), .attributes = {{"size", 10}}};
  topology.add_output("levels", clnn::add_node(posterise, {bright}).id());
  return topology;
}

void print(const clnn::HostTensor& tensor) {
  std::cout << "levels:";
  for (const float value : tensor.reals()) std::cout << ' ' << value;
  std::cout << '\n';
}

}  // namespace

int main() try {
  const auto engine = clnn::Engine::open();
  const auto program = clnn::Program::build(engine, make_topology(), {.kernels = {kPosterise}});
  for (const std::string& name : program->executed_primitive_names()) {
    std::cout << name << " runs on " << program->primitive(name).kernels.front() << '\n';
  }

  clnn::Network first(program);
  clnn::Network second(program);
  first.set_input("pixels", clnn::HostTensor::of_reals({1, 4}, {1, 7, 12, 30}));

  // The second network reads the first's output where it lies, once that is there.
  const clnn::NetworkOutput between = first.output("levels");
  second.set_input("pixels", between.memory, 1);
  second.execute({between.event});
  first.execute();

  print(first.read_output("levels"));
  print(second.read_output("levels"));
  engine->compile_context().save();
} catch (const clnn::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
