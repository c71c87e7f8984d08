// Preloaded into every Node process. Asks Jest and Vitest for a JSON report on the side.
const fs = require("fs");
const path = require("path");

const [, runner] = /(?:^|\/)(jest|vitest)(?:\.m?js)?$/.exec(process.argv[1] || "") || [];
const given = process.argv.slice(2);
const has = (pattern) => given.some((argument) => pattern.test(argument));
const runsNoTests = /^(--(version|help|listTests|showConfig|clearCache)|list|bench|init)$/;
const folder = path.dirname(__dirname);

if (runner && !has(runsNoTests) && !has(/^--(json|outputFile)/)) {
  // The file stays empty if the run never finishes.
  const report = path.join(folder, "results", `${Date.now()}-${process.pid}.${runner}`);
  fs.writeFileSync(report, "");
  const added =
    runner === "jest"
      ? ["--json", `--outputFile=${report}`]
      : ["--reporter=json", `--outputFile.json=${report}`];
  if (runner === "vitest" && !has(/^--reporter/)) added.push("--reporter=default");
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...added);

  // Runs that the tests start themselves are not counted.
  const { additions } = JSON.parse(fs.readFileSync(path.join(folder, "settings.json"), "utf8"));
  for (const [name, addition] of Object.entries(additions)) {
    const rest = (process.env[name] || "").replace(addition, "").replace(/^[: ]/, "");
    if (rest) process.env[name] = rest;
    else delete process.env[name];
  }
}
