// Preloaded into every Node process. Gets a JSON report on the side from Jest, Vitest and Mocha.
const fs = require("fs");
const path = require("path");

const has = (pattern) => process.argv.slice(2).some((argument) => pattern.test(argument));
const runsNoTests = /^(--(version|help|listTests|showConfig|clearCache)|list|bench|init)$/;
const folder = path.dirname(__dirname);
const settings = () => JSON.parse(fs.readFileSync(path.join(folder, "settings.json"), "utf8"));
const escape = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

// Returns the report's path. The file stays empty if the run never finishes.
function begin(runner) {
  const report = path.join(folder, "results", `${Date.now()}-${process.pid}.${runner}`);
  fs.writeFileSync(report, "");

  // Runs that the tests start themselves are not counted.
  for (const [name, addition] of Object.entries(settings().additions)) {
    const separator = name.endsWith("PATH") ? ":" : " ";
    const rest = (process.env[name] || "").replace(addition + separator, "").replace(addition, "");
    if (rest) process.env[name] = rest;
    else delete process.env[name];
  }
  return report;
}

function watchProgress(report) {
  const preload = path.join(__dirname, "progress.cjs");
  process.env.SELFMEND_PROGRESS = `${report}.progress`;
  process.env.NODE_OPTIONS = `--require ${JSON.stringify(preload)} ${process.env.NODE_OPTIONS || ""}`;
  require(preload);
}

// The tests that are to run alone, each as its file and then its titles.
function selected() {
  return settings().only.map((id) => id.replace(/ #\d+$/, "").split("::"));
}

function namePattern(tests) {
  const names = tests.map(([, ...titles]) => titles.map(escape).join("(?: | > |::)"));
  return `(?:${names.join("|")})(?: #\\d+)?$`;
}

function selection(runner) {
  const tests = selected();
  if (!tests.length || has(/^(-t|--test-?name-?pattern)/i)) return [];
  // Both match a file by a part of its path, and Jest takes that for a regular expression.
  const names = new Set(tests.map(([file]) => path.basename(file)));
  const files = [...names].map((name) => (runner === "jest" ? escape(name) : name));
  const listed = has(/^--(runTestsByPath|findRelatedTests)$|^related$/);
  return ["--passWithNoTests", `--testNamePattern=${namePattern(tests)}`, ...(listed ? [] : files)];
}

// Yarn puts a `node` of its own first on PATH, where a script's NODE_OPTIONS would not be mended.
function keepShimsFirst() {
  const shims = path.join(folder, "shims");
  const { prototype } = require("child_process").ChildProcess;
  const { spawn } = prototype;
  const reordered = (pair) => {
    const entries = pair.startsWith("PATH=") ? pair.slice(5).split(":") : [];
    if (!entries.includes(shims)) return pair;
    return `PATH=${[shims, ...entries.filter((entry) => entry !== shims)].join(":")}`;
  };
  prototype.spawn = function (options) {
    if (options && options.envPairs) options.envPairs = options.envPairs.map(reordered);
    return spawn.call(this, options);
  };
}

function attach(program) {
  const [, runner] = /(?:^|\/)(jest|vitest)(?:\.m?js)?$/.exec(program) || [];
  if (runner && !has(runsNoTests) && !has(/^--(json|outputFile)/)) {
    const report = begin(runner);
    watchProgress(report);
    const added =
      runner === "jest"
        ? ["--json", `--outputFile=${report}`]
        : ["--reporter=json", `--outputFile.json=${report}`];
    if (runner === "vitest" && !has(/^--reporter/)) added.push("--reporter=default");
    const end = process.argv.indexOf("--");
    process.argv.splice(end < 0 ? process.argv.length : end, 0, ...added, ...selection(runner));
  } else if (program.includes("mocha")) {
    try {
      const [, home] = /^(.*\/mocha)\/(?:bin|lib\/cli)\/[^/]+$/.exec(fs.realpathSync(program));
      const tests = selected();
      require("./mocha.cjs")(home, () => begin("mocha"), tests.length && namePattern(tests));
    } catch {
      // It is another program, or a Mocha of unknown layout, and runs as it would without us.
    }
  } else if (process.execArgv.includes("--test")) {
    // The runner hands its own options to the process that it starts for each file.
    const names = selected().map((titles) => escape(titles[titles.length - 1]));
    process.execArgv.push(...names.map((name) => `--test-name-pattern=^${name}$`));
  } else if (/(^|\/)(yarn|corepack)[^/]*$/.test(program)) {
    keepShimsFirst();
  }
}

// nyc 14 and earlier start every process in scripts of theirs, the last of which runs the program.
if (/\/\.node-spawn-wrap-/.test(process.argv[1])) {
  const Module = require("module");
  const { runMain } = Module;
  Module.runMain = function (...given) {
    attach(process.argv[1] || "");
    return runMain.apply(this, given);
  };
} else {
  attach(process.argv[1] || "");
}
