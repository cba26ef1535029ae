// Loaded through NODE_OPTIONS. It writes the records that profile/trace.h describes.
'use strict';

const fs = require('fs');
const Module = require('module');
const { pathToFileURL } = require('url');
const hooks = require('./node-hooks.cjs');

// These run the application in another process, and could outweigh it.
const LAUNCHER = /(^|\/)(npm|npx|yarn|pnpm|corepack)(-cli)?(\.[cm]?js)?$/;

function hookRequire() {
  const load = Module._load;

  Module._load = function (request, parent, isMain) {
    let path;
    try {
      path = isMain ? '' : Module._resolveFilename(request, parent, false);
    } catch {
      path = '';
    }
    if (!path.startsWith('/')) return load.apply(this, arguments);
    if (Module._cache[path] && (parent || Module._cache[path].loaded)) {
      hooks.write('again', 0, path);
      return load.apply(this, arguments);
    }
    hooks.write('enter', 0, hooks.rss(), request, path);
    try {
      return load.apply(this, arguments);
    } finally {
      hooks.write('leave', 0, hooks.rss(), path);
    }
  };
}

// The hooks put a call to enter() before each ES module's code, and one to leave() after it.
function hookImport() {
  let running = null;
  const leave = (path) => {
    running = null;
    hooks.write('leave', 0, hooks.rss(), path);
  };
  // A module that throws or awaits does not get to its last line in this turn.
  const interrupt = () => running && leave(running);
  const enter = (path) => {
    interrupt();
    hooks.write('enter', 0, hooks.rss(), path, (running = path));
    queueMicrotask(interrupt);
  };

  Object.defineProperty(globalThis, '__cgtideMarks', { value: { enter, leave } });
  if (Module.registerHooks) Module.registerHooks(hooks.synchronous);
  else if (Module.register) Module.register(pathToFileURL(require.resolve('./node-hooks.cjs')));
}

function announce() {
  const flag = `${__dirname}/traces/.ending`;
  const never = new Int32Array(new SharedArrayBuffer(4));

  fs.writeFileSync(flag, '');
  for (let i = 0; i < 400 && fs.existsSync(flag); i++) Atomics.wait(never, 0, 0, 5);
}

function start() {
  const tasks = fs.readFileSync(`${__dirname}/task`, 'utf8').split(' ');

  if (!require('worker_threads').isMainThread || LAUNCHER.test(process.argv[1] || '')) return;
  if (!hooks.begin()) return;
  if (tasks.includes('announce')) process.on('exit', announce);
  if (tasks.includes('deps')) {
    hookImport();
    hookRequire();
  }
}

start();
