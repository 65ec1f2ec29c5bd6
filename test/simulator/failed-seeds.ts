/**
 * Every seed that has shown a bug in the product. Any change to the simulator or the engine deals a seed another run,
 * so a bug that is simple to stage also has a test of its own in regressions.test.ts.
 */
export const FAILED_ONCE = [
  20, 124, 155, 197, 267, 356, 512, 546, 841, 869, 926, 965, 975, 1267, 1749, 1815, 2390, 3363, 3687, 5943, 8799, 31917,
  32093, 36219, 38807,
];
