// Mocha takes only one reporter, so this listens beside it, and writes a report as Jest would.
const fs = require("fs");

function describe(error) {
  const said = String(error.stack || error.message || error);
  const compared = error.showDiff && !said.includes("Expected values");
  const show = (value) => require("util").inspect(value, { breakLength: Infinity });
  return compared ? `Got ${show(error.actual)}, expected ${show(error.expected)}.\n${said}` : said;
}

function listen(runner, report) {
  const files = new Map();
  for (const [event, status] of [["pass", "passed"], ["fail", "failed"], ["pending", "pending"]]) {
    // First, since reporters turn the compared values into text.
    runner.prependListener(event, (test, error) => {
      const name = test.file || (test.parent && test.parent.file) || "mocha";
      if (!files.has(name)) files.set(name, { name, status: "passed", assertionResults: [] });
      files.get(name).assertionResults.push({
        ancestorTitles: test.titlePath().slice(0, -1),
        title: test.title,
        status,
        failureMessages: error ? [describe(error)] : [],
      });
    });
  }
  runner.on("end", () => {
    fs.writeFileSync(report, JSON.stringify({ testResults: [...files.values()] }));
  });
}

// `begin` returns the report's path. The first process may only start another, so it is called late.
// With a `pattern`, only the tests whose names match it run.
module.exports = (home, begin, pattern) => {
  const source = ["cjs", "js"].map((suffix) => `${home}/lib/mocha.${suffix}`).find(fs.existsSync);
  const { prototype } = require(source);
  const { loadFilesAsync, run } = prototype;
  let own, report;
  const claim = (mocha) => {
    if (own) return;
    [own, report] = [mocha, begin()];
    if (pattern && !mocha.options.grep) mocha.grep(new RegExp(pattern));
  };
  prototype.loadFilesAsync = function (...given) {
    claim(this);
    return loadFilesAsync.apply(this, given);
  };
  prototype.run = function (...given) {
    claim(this);
    const runner = run.apply(this, given);
    if (this === own) listen(runner, report);
    return runner;
  };
};
