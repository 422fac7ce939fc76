// One whole walk in a thread, step for step as in walk.rs and bracket.rs. on_gpu.rs defines the constants and `forward`.

typedef unsigned long long Bits;

__device__ inline Bits split_mix(Bits& state) {
  Bits z = state += 0x9e3779b97f4a7c15ull;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ull;
  z = (z ^ z >> 27) * 0x94d049bb133111ebull;
  return z ^ z >> 31;
}

// xoshiro256++, seeded and drawn from as on the CPU, so that a walk meets the same rows.
struct Stream {
  Bits a, b, c, d;

  __device__ Stream(Bits key) {
    Bits state = split_mix(key);
    a = split_mix(state), b = split_mix(state), c = split_mix(state), d = split_mix(state);
  }

  __device__ unsigned next() {
    const Bits sum = a + d, result = (sum << 23 | sum >> 41) + a, shifted = b << 17;
    c ^= a, d ^= b, b ^= c, a ^= d, c ^= shifted, d = d << 45 | d >> 19;
    return result >> 32;
  }

  __device__ unsigned below(unsigned count) {
    Bits product = (Bits)next() * count;
    if ((unsigned)product > 0u - count) product += (Bits)next() * count >> 32;
    return product >> 32;
  }
};

// The rows are sorted by pool. Each walk gives its end, and then its two classes, its steps and how it ended.
__device__ inline void work(long long thread, const float* rows, const float* scales, const float* first, float* out) {
  enum { ARRIVED, STEP_CAP, STALLED, JUMP, NOT_FINITE };
  const int predicted[] = {PREDICTED}, starts[] = {POOL_STARTS}, pools = sizeof(predicted) / sizeof(int);
  Stream stream(KEY ^ (Bits)(thread + (long long)first[0]));
  const int home = HOME >= 0 ? HOME : predicted[stream.below(pools)], other = predicted[stream.below(pools - 1)];
  const int rival = other == home ? predicted[pools - 1] : other;

  float current[FEATURES], previous[FEATURES], ahead[FEATURES];
  int pool = stream.next() >> 31 ? rival : home, against = rival, steps = 0, ending = ARRIVED;
  const float* row = rows + (long long)FEATURES * (starts[pool] + stream.below(starts[pool + 1] - starts[pool]));
  for (int i = 0; i < FEATURES; i++) current[i] = previous[i] = ahead[i] = row[i];

  // The bracket's ends, once the walk has crossed.
  double places[2] = {0, 1}, values[2] = {0, 0}, guess = 0, margin = 0;
  int refinements = -1, last_moved = -1;
  for (;; steps++) {
    float logits[CLASSES] = {};
    forward(current, logits + CLASSES - OUTPUTS);
    logits[1] -= SHIFT;
    against = home == 0;
    for (int i = against + 1; i < CLASSES; i++) against = i != home && logits[i] > logits[against] ? i : against;
    const double before = margin;
    margin = (double)logits[home] - logits[against];
    if (!(fabs(margin) < 1e300)) ending = NOT_FINITE;
    if (ending || fabs(margin) <= NEUTRAL) break;

    if (refinements >= 0) {
      const int moved = (margin > 0) != (values[0] > 0);
      places[moved] = guess, values[moved] = margin;
      if (moved == last_moved) values[1 - moved] *= 0.5;
      last_moved = moved;
      if (++refinements >= MOST_REFINEMENTS || fabs(places[0] - places[1]) <= 1e-10) ending = JUMP;
    } else if (before * margin < 0) {
      values[0] = before, values[1] = margin, refinements = 0;
      for (int i = 0; i < FEATURES; i++) ahead[i] = current[i];
    } else {
      ending = steps >= MAX_STEPS ? STEP_CAP : scales[steps] >= LEAST_SCALE ? ARRIVED : STALLED;
    }
    if (ending) break;

    if (refinements >= 0) {
      const double share = refinements >= 8 && refinements % 2 == 0 ? 0.5 : values[0] / (values[0] - values[1]);
      guess = places[0] + share * (places[1] - places[0]);
      for (int i = 0; i < FEATURES; i++) current[i] = previous[i] + guess * ((double)ahead[i] - previous[i]);
    } else {
      const float magnitude = fminf(0.5f * tanhf(0.5f * (float)fabs(margin)) * scales[steps], 1.f);
      pool = margin > 0 ? rival : home;
      row = rows + (long long)FEATURES * (starts[pool] + stream.below(starts[pool + 1] - starts[pool]));
      for (int i = 0; i < FEATURES; i++) previous[i] = current[i], current[i] += magnitude * (row[i] - current[i]);
    }
  }

  out += thread * (FEATURES + 4);
  for (int i = 0; i < FEATURES; i++) out[i] = current[i];
  out[FEATURES] = home, out[FEATURES + 1] = against, out[FEATURES + 2] = steps, out[FEATURES + 3] = ending;
}
