// Depthwise convolution through local memory. A group copies the inputs and the filter for TILE_Y
// by TILE_X pixels of 32 channels, all at once, so that it waits for memory only one time. A
// work-item then takes two channels for a RUN of pixels along a line.

#define TILE_CHANNELS 32
#define PAIRS (TILE_CHANNELS / 2)
// In slots of 16 bytes. The two halves of a warp take neighbouring lines, in different banks.
#define PIXEL_SLOTS (TILE_CHANNELS / 8)
#define LINE_SLOTS (STRIDE_Y == 1 ? (PATCH_X | 1) * PIXEL_SLOTS : PATCH_X * PIXEL_SLOTS + 2)
#define TAP_SLOTS (TILE_CHANNELS / 4)
#define FILTER_SLOTS (WINDOW_Y * WINDOW_X * TAP_SLOTS)
#define RUN_INPUTS ((RUN - 1) * STRIDE_X + (WINDOW_X - 1) * DILATION_X + 1)

KERNEL {
  local uint4 staged[FILTER_SLOTS + PATCH_Y * LINE_SLOTS] __attribute__((aligned(128)));
  const SHARED_POINTER start = shared_pointer(staged);
  const uint thread = get_local_id(0);
  const int first_channel = modulo_channel_tiles(GROUP_ID) * TILE_CHANNELS;
  const int tile = over_channel_tiles(GROUP_ID);
  const int first_x = modulo_tiles_across(tile) * TILE_X;
  const int first_y = modulo_bands(over_tiles_across(tile)) * TILE_Y;
  const int image = over_bands(over_tiles_across(tile));

  const int filter_at =
      (first_channel & -FILTER_BLOCK) * WINDOW_Y * WINDOW_X + (first_channel & (FILTER_BLOCK - 1));
  for (uint slot = thread; slot < FILTER_SLOTS; slot += GROUP_SIZE) {
    copy_async(start + 16 * slot,
               filter_data + (filter_at + slot / TAP_SLOTS * FILTER_BLOCK + slot % TAP_SLOTS * 4),
               16, true);
  }
  const int chunk_channel = first_channel + thread % PIXEL_SLOTS * 8;
  const int image_at = src_offset + src_row(image * in_height * in_width) + chunk_channel;
  for (uint pixel = thread / PIXEL_SLOTS; pixel < PATCH_Y * PATCH_X;
       pixel += GROUP_SIZE / PIXEL_SLOTS) {
    const int y = first_y * STRIDE_Y - pad_y + pixel / PATCH_X;
    const int x = first_x * STRIDE_X - pad_x + pixel % PATCH_X;
    const bool inside = uint_less(y, in_height) & uint_less(x, in_width) & chunk_channel < channels;
    copy_async(start + 16 * (FILTER_SLOTS + pixel / PATCH_X * LINE_SLOTS +
                             pixel % PATCH_X * PIXEL_SLOTS + thread % PIXEL_SLOTS),
               src_data + (image_at + (y * in_width + x) * src_row_stride), inside ? 16 : 0, false);
  }
  commit_copies();

  const uint pair = thread % PAIRS;
  const uint line = thread / PAIRS % TILE_Y;
  const uint column = thread / PAIRS / TILE_Y * RUN;
  const int channel = first_channel + 2 * pair;
  VALUE sums[RUN];
  UNROLL for (int i = 0; i < RUN; ++i) sums[i] =
      load_vector_filter_bias(min(channel, (channels - 1) & -WIDTH));
  wait_for_copies(0);
  BARRIER;

  local const VALUE* weights = (local const VALUE*)staged + pair;
  local const uint* halves =
      (local const uint*)(staged + FILTER_SLOTS + line * STRIDE_Y * LINE_SLOTS) +
      column * STRIDE_X * PAIRS + pair;
  NO_UNROLL for (int tap_y = 0; tap_y < WINDOW_Y; ++tap_y) {
    VALUE inputs[RUN_INPUTS];
    UNROLL for (int i = 0; i < RUN_INPUTS; ++i) inputs[i] = unpack_halves(halves[i * PAIRS]);
    UNROLL for (int tap_x = 0; tap_x < WINDOW_X; ++tap_x) {
      const VALUE weight = weights[tap_x * PAIRS];
      UNROLL for (int i = 0; i < RUN; ++i) sums[i] +=
          inputs[i * STRIDE_X + tap_x * DILATION_X] * weight;
    }
    weights += WINDOW_X * PAIRS;
    halves += 4 * DILATION_Y * LINE_SLOTS;
  }

  const int y = first_y + line;
  const int x = first_x + column;
  if (y >= out_height || channel >= channels) return;
  const int row = (image * out_height + y) * out_width + x;
  const int row_start = dst_row(row);
  UNROLL for (int i = 0; i < RUN; ++i) {
    const VALUE result = EPILOGUE(sums[i], (row + min(i, out_width - 1 - x)), channel);
    if (x + i < out_width) {
      STORE_CHANNELS(row_start + i * dst_row_stride, channel, result)
    }
  }
}
