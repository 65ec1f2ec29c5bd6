// Preloaded into a child, which then tells its parent on descriptor 3 what it has used.
// CommonJS, because loading Node's ES module machinery would add to a bare start.
const { existsSync, readFileSync, writeSync } = require('node:fs');

process.on('exit', () => {
  const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
  // On Linux a child's maxRSS starts at the size of the parent that forked it. VmHWM starts afresh.
  const status = existsSync('/proc/self/status') ? readFileSync('/proc/self/status', 'utf8') : '';
  const peakMB = Number(/VmHWM:\s*(\d+)/.exec(status)?.[1] ?? maxRSS) / 1024;
  writeSync(3, JSON.stringify({ peakMB, cpuMs: (userCPUTime + systemCPUTime) / 1000 }));
});
