// Prints what a detector finds in 640 x 480 packed RGB pixels:
//   ffmpeg -i photo.jpg -s 640x480 -pix_fmt rgb24 -f rawvideo - | detect_picture MODEL

#include <clnn/clnn.h>
#include <stdio.h>
#include <stdlib.h>

static void check(clnn_status status) {
  if (status == CLNN_OK) return;
  char cause[4096] = "";
  clnn_last_error(cause, sizeof cause, NULL);
  fprintf(stderr, "%s\n", cause);
  exit(1);
}

int main(int argc, char** argv) {
  static unsigned char pixels[480][640][3];
  if (argc != 2 || fread(pixels, sizeof pixels, 1, stdin) != 1) {
    fputs("Usage: detect_picture MODEL <PIXELS\n", stderr);
    return 2;
  }

  clnn_model* model = NULL;
  clnn_result* result = NULL;
  size_t count = 0;
  check(clnn_model_open(argv[1], NULL, &model));
  check(clnn_model_run(model, &(clnn_picture){.pixels = pixels, .width = 640, .height = 480}, 1,
                       &result));
  check(clnn_result_get_counts(result, &count, NULL));
  for (size_t i = 0; i < count; ++i) {
    clnn_object found;
    check(clnn_result_get_object(result, i, &found));
    printf("%s %.2f at %.0f,%.0f\n", found.label, found.confidence, found.box.left, found.box.top);
  }
  clnn_release(result);
  clnn_release(model);
}
