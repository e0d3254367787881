// Builds a small network in C, runs it behind a user event, and looks inside.
//
//   cc library_c.c $(pkg-config --cflags --libs clnn) -o library_c

#include <clnn/clnn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(clnn_status status) {
  if (status == CLNN_OK) return;
  char cause[1024];
  clnn_last_error(cause, sizeof cause, NULL);
  fprintf(stderr, "%s\n", cause);
  exit(1);
}

// Finds rising edges: relu(right - left) for neighbouring pixels of a 4 x 1 picture.
static clnn_topology* make_topology(void) {
  clnn_topology* topology;
  check(clnn_topology_create(17, &topology));
  check(clnn_topology_add_input(topology, "picture", CLNN_F32, &(clnn_shape){4, {1, 1, 1, 4}}));
  check(clnn_topology_add_constant(topology, "filter", CLNN_F32, &(clnn_shape){4, {1, 1, 1, 2}},
                                   (float[]){-1, 1}));
  check(clnn_topology_add_primitive(
      topology, &(clnn_primitive){"slope", "Conv", (const char*[]){"picture", "filter", NULL}}));
  check(clnn_topology_add_primitive(
      topology, &(clnn_primitive){"edges", "Relu", (const char*[]){"slope", NULL}}));
  check(clnn_topology_add_output(topology, "edges", CLNN_F32));
  return topology;
}

static void print_fused(clnn_program* program, const char* primitive) {
  size_t size;
  check(clnn_program_describe(program, primitive, CLNN_DETAIL_FUSED, NULL, 0, &size));
  char* names = malloc(size);
  check(clnn_program_describe(program, primitive, CLNN_DETAIL_FUSED, names, size, NULL));
  for (const char* name = names; *name != '\0'; name += strlen(name) + 1) {
    printf("%s is fused into %s\n", name, primitive);
  }
  free(names);
}

int main(void) {
  clnn_engine* engine;
  clnn_program* program;
  clnn_network* network;
  clnn_topology* topology = make_topology();
  check(clnn_engine_open("auto", &engine));
  check(clnn_program_build(engine, topology, &(clnn_build_options){.batch = 2}, &program));
  check(clnn_network_create(program, /*profiling=*/true, &network));
  print_fused(program, "slope");

  const float pictures[2][4] = {{0, 5, 3, 4}, {9, 1, 1, 8}};
  clnn_event* go;
  clnn_event* done;
  check(clnn_network_set_input(network, "picture", pictures, sizeof pictures));
  check(clnn_event_create_user(&go));
  check(clnn_network_execute(network, &go, 1, &done));
  check(clnn_event_set(go, NULL));
  check(clnn_event_wait(done));
  check(clnn_engine_save_binaries(engine));

  float edges[2][3];
  size_t launches;
  check(clnn_network_read_output(network, "edges", edges, sizeof edges, NULL));
  check(clnn_event_get_intervals(done, NULL, 0, &launches));
  for (int i = 0; i < 2; ++i) printf("edges: %g %g %g\n", edges[i][0], edges[i][1], edges[i][2]);
  printf("launches timed: %zu\n", launches);

  void* const objects[] = {engine, topology, program, network, go, done};
  for (size_t i = 0; i < sizeof objects / sizeof *objects; ++i) clnn_release(objects[i]);
  return 0;
}
