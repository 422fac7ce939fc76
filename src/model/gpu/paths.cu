// The points on paths, and the sums of their gradients. paths.rs defines FEATURES, and one of the two kinds.

#if defined(POINTS)

// `ends` holds each path's start and then its end. `nodes` holds each node's path and then its share of the way.
__device__ inline void work(long long thread, const float* ends, const float* nodes, const float*, float* out) {
  nodes += thread / FEATURES * 2;
  ends += (long long)nodes[0] * 2 * FEATURES + thread % FEATURES;
  out[thread] = ends[0] + nodes[1] * ((double)ends[FEATURES] - ends[0]);
}

#elif defined(SUMS)

// `starts` holds each stretch's first node, and then the number of all nodes.
__device__ inline void work(long long thread, const float* gradients, const float* weights, const float* starts, float* out) {
  const long long end = starts[thread / FEATURES + 1];
  double sum = 0;
  for (long long node = starts[thread / FEATURES]; node < end; node++) {
    sum += (double)weights[node] * gradients[node * FEATURES + thread % FEATURES];
  }
  out[thread] = sum;
}

#endif
