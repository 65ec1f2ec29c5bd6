/**
 * Every seed that has shown a bug in the product or the checker. Any change to the simulator or the engine deals a seed
 * another run, so the bugs of the product also have tests of their own, in regressions/.
 */
export const FAILED_ONCE = [
  20, 68, 124, 155, 197, 252, 267, 356, 512, 546, 841, 869, 926, 965, 975, 1267, 1666, 1675, 1749, 1815, 2126, 2244,
  2390, 2837, 2895, 3363, 3687, 4427, 5943, 6799, 8669, 8799, 8810, 18823, 19222, 20846, 26322, 28793, 31917, 32093,
  34839, 36219, 37533, 38160, 38807, 40160, 41273, 52055, 55706, 64591, 65157, 67083, 67506, 72014, 72372, 75462, 80384,
  91731, 93876, 94821,
];
