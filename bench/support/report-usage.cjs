// This file is preloaded into a child process, and reports the child's memory and CPU time on file descriptor 3. It is
// CommonJS, because loading Node's ES module machinery would add to the start-up time of a bare process.
const { existsSync, readFileSync, writeSync } = require('node:fs');

process.on('exit', () => {
  const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
  // On Linux a child's maxRSS starts at the size of the parent that forked it. VmHWM does not, so we prefer VmHWM.
  const status = existsSync('/proc/self/status') ? readFileSync('/proc/self/status', 'utf8') : '';
  const peakMB = Number(/VmHWM:\s*(\d+)/.exec(status)?.[1] ?? maxRSS) / 1024;
  writeSync(3, JSON.stringify({ peakMB, cpuMs: (userCPUTime + systemCPUTime) / 1000 }));
});
