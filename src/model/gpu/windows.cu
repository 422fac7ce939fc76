// Convolution and pooling. windows.rs defines the geometry, and one of the four kinds.

constexpr int IN_SIZE = IN_Z * IN_Y * IN_X, OUT_SIZE = OUT_Z * OUT_Y * OUT_X, TAPS = KERNEL_Z * KERNEL_Y * KERNEL_X;

// One coordinate of a place in the input, the output or the kernel. An image's depth costs nothing.
#define AT_Z(place, SHAPE) (SHAPE##_Z == 1 ? 0 : (place) / (SHAPE##_Y * SHAPE##_X))
#define AT_Y(place, SHAPE) (SHAPE##_Z == 1 ? (place) / SHAPE##_X : (place) / SHAPE##_X % SHAPE##_Y)
#define AT_X(place, SHAPE) ((place) % SHAPE##_X)

// The input that a tap reads for an output, or -1 in the padding.
__device__ inline int input_of(int output, int tap) {
#define SOURCE(A) (AT_##A(output, OUT) * STRIDE_##A + AT_##A(tap, KERNEL) * DILATION_##A - PADDING_##A)
  const int z = SOURCE(Z), y = SOURCE(Y), x = SOURCE(X);
  return z >= 0 && z < IN_Z && y >= 0 && y < IN_Y && x >= 0 && x < IN_X ? (z * IN_Y + y) * IN_X + x : -1;
}

// The output for which a tap reads an input, or -1 if there is none.
__device__ inline int output_of(int input, int tap) {
#define START(A) (AT_##A(input, IN) + PADDING_##A - AT_##A(tap, KERNEL) * DILATION_##A)
#define IS_WINDOW(start, A) (start >= 0 && start % STRIDE_##A == 0 && start / STRIDE_##A < OUT_##A)
  const int z = START(Z), y = START(Y), x = START(X);
  const bool is_read = IS_WINDOW(z, Z) && IS_WINDOW(y, Y) && IS_WINDOW(x, X);
  return is_read ? (z / STRIDE_Z * OUT_Y + y / STRIDE_Y) * OUT_X + x / STRIDE_X : -1;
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
