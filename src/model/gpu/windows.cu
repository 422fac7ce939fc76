// Convolution and pooling. windows.rs defines the geometry, and one of the four kinds.

constexpr int IN_SIZE = IN_HEIGHT * IN_WIDTH, OUT_SIZE = OUT_HEIGHT * OUT_WIDTH, TAPS = KERNEL_HEIGHT * KERNEL_WIDTH;

// The input that a tap reads for an output, or -1 in the padding.
__device__ inline int input_of(int output, int tap) {
  const int y = output / OUT_WIDTH * STRIDE_Y + tap / KERNEL_WIDTH * DILATION_Y - PADDING_Y;
  const int x = output % OUT_WIDTH * STRIDE_X + tap % KERNEL_WIDTH * DILATION_X - PADDING_X;
  return y >= 0 && y < IN_HEIGHT && x >= 0 && x < IN_WIDTH ? y * IN_WIDTH + x : -1;
}

// The output for which a tap reads an input, or -1 if there is none.
__device__ inline int output_of(int input, int tap) {
  const int y = input / IN_WIDTH + PADDING_Y - tap / KERNEL_WIDTH * DILATION_Y;
  const int x = input % IN_WIDTH + PADDING_X - tap % KERNEL_WIDTH * DILATION_X;
  const bool is_read = y >= 0 && x >= 0 && y % STRIDE_Y == 0 && x % STRIDE_X == 0;
  return is_read && y / STRIDE_Y < OUT_HEIGHT && x / STRIDE_X < OUT_WIDTH ? y / STRIDE_Y * OUT_WIDTH + x / STRIDE_X : -1;
}

#if defined(CONVOLUTION)

// A thread keeps TILE channels at PLACES places in registers. Its places lie far apart, so that a warp's reads are adjacent.
// FROM and TO are a group's channels: going backward, its outputs and its inputs.
__device__ inline void work(long long thread, const float* values, const float* weights, const float* biases, float* out) {
  constexpr int FROM_SIZE = BACKWARD ? OUT_SIZE : IN_SIZE, TO_SIZE = BACKWARD ? IN_SIZE : OUT_SIZE;
  constexpr int SPAN = (TO_SIZE + PLACES - 1) / PLACES;
  const int first_place = thread % SPAN, first_channel = thread / SPAN % (TO / TILE) * TILE;
  const long long row_and_group = thread / SPAN / (TO / TILE);
  const int group = row_and_group % GROUPS;
  values += row_and_group * FROM * FROM_SIZE;
  weights += ((long long)group * FROM * TO + first_channel * (BACKWARD ? 1 : FROM)) * TAPS;
  out += (row_and_group * TO + first_channel) * TO_SIZE;

  float sums[PLACES][TILE];
#pragma unroll
  for (int i = 0; i < PLACES * TILE; i++) sums[i / TILE][i % TILE] = BACKWARD ? 0.f : biases[group * TO + first_channel + i % TILE];
  for (int tap = 0; tap < TAPS; tap++) {
    int sources[PLACES];
#pragma unroll
    for (int i = 0; i < PLACES; i++) {
      const int place = first_place + i * SPAN;
      sources[i] = place >= TO_SIZE ? -1 : BACKWARD ? output_of(place, tap) : input_of(place, tap);
    }
    for (int from = 0; from < FROM; from++) {
      float seen[PLACES];
#pragma unroll
      for (int i = 0; i < PLACES; i++) seen[i] = sources[i] < 0 ? 0.f : values[from * FROM_SIZE + sources[i]];
#pragma unroll
      for (int to = 0; to < TILE; to++) {
        const float weight = weights[(BACKWARD ? from * TO + to : to * FROM + from) * TAPS + tap];
#pragma unroll
        for (int i = 0; i < PLACES; i++) sums[i][to] += weight * seen[i];
      }
    }
  }
#pragma unroll
  for (int i = 0; i < PLACES * TILE; i++) {
    const int place = first_place + i / TILE * SPAN;
    const float sum = sums[i / TILE][i % TILE];
    if (place < TO_SIZE) out[i % TILE * TO_SIZE + place] = RELU && sum < 0.f ? 0.f : sum;
  }
}

#elif defined(MAX_POOL)

__device__ inline void work(long long thread, const float* x, const float*, const float*, float* y) {
  x += thread / OUT_SIZE * IN_SIZE;
  float largest = -3.402823466e38f;
  for (int tap = 0; tap < TAPS; tap++) {
    const int input = input_of(thread % OUT_SIZE, tap);
    if (input >= 0 && (x[input] > largest || x[input] != x[input])) largest = x[input];
  }
  y[thread] = largest;
}

#elif defined(MAX_POOL_BACKWARD)

// At a tie the first tap gets the whole gradient.
__device__ inline void work(long long thread, const float* x, const float* y, const float* dy, float* dx) {
  const long long plane = thread / IN_SIZE;
  float sum = 0.f;
  for (int tap = 0; tap < TAPS; tap++) {
    const int output = output_of(thread % IN_SIZE, tap);
    bool is_first = output >= 0 && y[plane * OUT_SIZE + output] == x[thread];
    for (int earlier = 0; is_first && earlier < tap; earlier++) {
      const int input = input_of(output, earlier);
      is_first = input < 0 || x[plane * IN_SIZE + input] != x[thread];
    }
    if (is_first) sum += dy[plane * OUT_SIZE + output];
  }
  dx[thread] = sum;
}

#elif defined(SPREAD)

// Each input gets the sum of the values of the windows that it lies in.
__device__ inline void work(long long thread, const float* values, const float*, const float*, float* out) {
  float sum = 0.f;
  for (int tap = 0; tap < TAPS; tap++) {
    const int output = output_of(thread % IN_SIZE, tap);
    if (output >= 0) sum += values[thread / IN_SIZE * OUT_SIZE + output];
  }
  out[thread] = sum;
}

#endif
