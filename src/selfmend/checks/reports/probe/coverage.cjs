// Vitest ends its workers with a signal, on which Node would write no coverage.
if (process.send && /vitest|tinypool/.test(process.argv[1] || "")) {
  process.once("SIGTERM", () => {
    require("v8").takeCoverage();
    process.kill(process.pid, "SIGTERM");
  });
}
