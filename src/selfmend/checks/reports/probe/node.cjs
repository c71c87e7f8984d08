// Preloaded into every Node process. Gets a JSON report on the side from Jest, Vitest and Mocha.
const fs = require("fs");
const path = require("path");

const program = process.argv[1] || "";
const given = process.argv.slice(2);
const has = (pattern) => given.some((argument) => pattern.test(argument));
const runsNoTests = /^(--(version|help|listTests|showConfig|clearCache)|list|bench|init)$/;
const folder = path.dirname(__dirname);

// Returns the report's path. The file stays empty if the run never finishes.
function begin(runner) {
  const report = path.join(folder, "results", `${Date.now()}-${process.pid}.${runner}`);
  fs.writeFileSync(report, "");

  // Runs that the tests start themselves are not counted.
  const { additions } = JSON.parse(fs.readFileSync(path.join(folder, "settings.json"), "utf8"));
  for (const [name, addition] of Object.entries(additions)) {
    const rest = (process.env[name] || "").replace(addition, "").replace(/^[: ]/, "");
    if (rest) process.env[name] = rest;
    else delete process.env[name];
  }
  return report;
}

const [, runner] = /(?:^|\/)(jest|vitest)(?:\.m?js)?$/.exec(program) || [];
if (runner && !has(runsNoTests) && !has(/^--(json|outputFile)/)) {
  const report = begin(runner);
  const added =
    runner === "jest"
      ? ["--json", `--outputFile=${report}`]
      : ["--reporter=json", `--outputFile.json=${report}`];
  if (runner === "vitest" && !has(/^--reporter/)) added.push("--reporter=default");
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...added);
} else if (program.includes("mocha")) {
  try {
    const [, home] = /^(.*\/mocha)\/(?:bin|lib\/cli)\/[^/]+$/.exec(fs.realpathSync(program));
    require("./mocha.cjs")(home, () => begin("mocha"));
  } catch {
    // It is another program, or a Mocha of unknown layout, and runs as it would without us.
  }
}
