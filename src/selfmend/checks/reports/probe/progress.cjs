// Preloaded into the workers of Jest and Vitest, which report only at the end. It notes each test as
// it begins, at once, since an endless loop lets no message out afterwards.
const fs = require("fs");
const Module = require("module");

const log = process.env.SELFMEND_PROGRESS;
const { appendFileSync } = fs;
const { stringify } = JSON;

function send(kind, id, fields) {
  try {
    appendFileSync(log, `${stringify({ kind, id, ...fields })}\n`);
  } catch {
    // The run is judged by its report, with or without these notes.
  }
}

const loading = (file) => `${file} (loading)`;

function finish(id, outcome, errors) {
  const message = (errors || []).flat().map((error) => error && (error.stack || error.message));
  send("result", id, { outcome, message: message.filter(Boolean).slice(0, 1).join("") });
}

function watchJestFile(environment, file) {
  const idOf = (test) => (test.parent ? `${idOf(test.parent)}::${test.name}` : file);
  const own = environment.handleTestEvent;
  send("begin", loading(file));
  environment.handleTestEvent = function (event, state) {
    const { name, test } = event;
    if (name === "run_start" || name === "teardown") send("loaded", loading(file));
    if (name === "test_start") send("begin", idOf(test));
    if (name === "test_skip" || name === "test_todo") finish(idOf(test), "skipped");
    if (name === "test_done") finish(idOf(test), test.errors.length ? "failed" : "passed", test.errors);
    return own && own.call(this, event, state);
  };
}

function watchJest() {
  const load = Module._load;
  Module._load = function (request, ...rest) {
    const loaded = load.call(this, request, ...rest);
    if (!/jest-circus\/(build\/)?runner\.js$/.test(request)) return loaded;
    const run = loaded.default || loaded;
    const watched = (...given) => {
      watchJestFile(given[2], given[4]);
      return run(...given);
    };
    return loaded.default ? { __esModule: true, default: watched } : watched;
  };
}

function watchVitestState(state) {
  const outcomes = { pass: "passed", fail: "failed", skip: "skipped" };
  const idOf = (task) => task.filepath || `${idOf(task.suite || task.file)}::${task.name}`;
  const running = new Set();
  let current = state.current;
  const set = (task) => {
    current = task;
    for (const test of running) {
      const outcome = test.result && outcomes[test.result.state];
      if (outcome && running.delete(test)) finish(idOf(test), outcome, test.result.errors);
    }
    if (!task) return;
    if (task.filepath) {
      send(task.tasks.length ? "loaded" : "begin", loading(task.filepath));
    } else if (task.type === "test" && task.mode === "run" && !task.result) {
      running.add(task);
      send("begin", idOf(task));
    }
  };
  Reflect.defineProperty(state, "current", { get: () => current, set, configurable: true });
}

// A worker publishes its state, which names the current task, by defining this global.
function watchVitest() {
  Object.defineProperty = new Proxy(Object.defineProperty, {
    apply(define, self, given) {
      if (given[1] === "__vitest_worker__" && given[2].value) watchVitestState(given[2].value);
      return Reflect.apply(define, self, given);
    },
  });
}

const program = process.argv[1] || "";
const inThread = !require("worker_threads").isMainThread;
if (log && log.endsWith(".jest.progress")) {
  if (inThread || /jest/.test(program)) watchJest();
} else if (log && (inThread || /(vitest|tinypool)\/dist\//.test(program))) {
  watchVitest();
}
